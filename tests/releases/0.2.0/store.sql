BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE calls (
	id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "calls" VALUES(1,'4f3a7dfd1dc1','7725aa2ae6418e56131bee7446ecfdfa1fa5204029affbee44b5247b68290c1a','answered','{"seat":"first","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1372,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.065,"reused_from":null}');
INSERT INTO "calls" VALUES(2,'4f3a7dfd1dc1','1d431a9e571a421093c632ec5a88aa47cca9b86af71a05d19c312eacf30b99ad','answered','{"seat":"second","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1373,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.08,"reused_from":null}');
INSERT INTO "calls" VALUES(3,'9c121de9cd71','a83bb21fee011104a12900a9b98ea3f724c18f7eb6bdbf861069c8e9c8f1c64f','answered','{"seat":"first","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false},{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false}],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1313,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.061,"reused_from":null}');
INSERT INTO "calls" VALUES(4,'9c121de9cd71','1bbeb331340349be1680e356364bb37ad0443baf816b9ed1198de718d607a00a','answered','{"seat":"second","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1314,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.072,"reused_from":null}');
INSERT INTO "calls" VALUES(5,'9c121de9cd71','d87716b867d342969f994d4d38a0db173a3a3a4faee6aaeac50f0ac13a54af3c','failed','{"seat":"hand","round":1,"covers":["1.1"],"state":"failed","answer":null,"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":{"code":"crashed","cause":"Its program exited with status 127: {HOME}/reviewers/hand/run: 1: eval: They: not found {HOME}/reviewers/hand/run: 1: read: tools.: bad variable name {HOME}/reviewers/hand/run: 3: eval: Review: not found","remedy":"Check that it runs by itself and is up to date; if it needs more files or variables, list them in the seat''s `read_paths` or `env`"},"usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null,"cached_tokens":null},"seconds":0.157,"reused_from":null}');
INSERT INTO "calls" VALUES(6,'9c121de9cd71','2ca74a30c9a298fff7ae4083eab4d6a0406ff4264fcc726e142be7022225ebae','answered','{"seat":"second","round":2,"covers":["F1"],"state":"answered","answer":null,"ballot":{"votes":[{"row":"F1","vote":"unsure","reason":"I looked at the cited code."}]},"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":826,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.012,"reused_from":null}');
INSERT INTO "calls" VALUES(7,'07eee4c09171','1653a92c320f7330b8a00e4713dc1a4788e66d699a02845cba5880acb74b4a07','answered','{"seat":"first","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1344,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.05,"reused_from":null}');
INSERT INTO "calls" VALUES(8,'07eee4c09171','19115654bf60dfa2ca94269bf4dafac0db027b36e76981a2fc73f24a54e591f8','answered','{"seat":"second","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1345,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.05,"reused_from":null}');
INSERT INTO "calls" VALUES(9,'07eee4c09171','a968d75f4f70be26f697dcec1a1783558aab4cab240a579b60419fd0c7da84ec','failed','{"seat":"hand","round":1,"covers":["1.1"],"state":"failed","answer":null,"ballot":null,"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":{"code":"crashed","cause":"Its program exited with status 127: {HOME}/reviewers/hand/run: 1: eval: They: not found {HOME}/reviewers/hand/run: 1: read: tools.: bad variable name {HOME}/reviewers/hand/run: 3: eval: Review: not found","remedy":"Check that it runs by itself and is up to date; if it needs more files or variables, list them in the seat''s `read_paths` or `env`"},"usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null,"cached_tokens":null},"seconds":0.154,"reused_from":null}');
INSERT INTO "calls" VALUES(10,'07eee4c09171','1cd1a4454ed2289dec0c46a6109a248226751f56ca90b6f77144590d608c1436','answered','{"seat":"first","round":2,"covers":["F1"],"state":"answered","answer":null,"ballot":{"votes":[{"row":"F1","vote":"confirm","reason":"I looked at the cited code."}]},"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":790,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.029,"reused_from":null}');
INSERT INTO "calls" VALUES(11,'07eee4c09171','36ad34cd09c58507d77d6041e326addb487e7c3fc3f7a6a7ec00c59b251d6e9d','answered','{"seat":"second","round":2,"covers":["F1"],"state":"answered","answer":null,"ballot":{"votes":[{"row":"F1","vote":"unsure","reason":"I looked at the cited code."}]},"proofs":null,"findings_cut":0,"opened":null,"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":790,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.036,"reused_from":null}');
CREATE TABLE claims (
	project VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "claims" VALUES('{HOME}/Code/project/.git','524adfefa7cb3df5','retired','{"agent":"a","owner":null,"id":"524adfefa7cb3df5","plan":"a tokens","stance":{"concepts":["session"],"error_handling":null,"auth_check":"tokens","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"5435e74a1a1287eeaee6db8ac025628469740f41","work":"5435e74a1a1287eeaee6db8ac025628469740f41"},"pull":null,"state":"retired","retired_as":"merged","decision":"proceed","turn":1,"compared_in":2,"judging":null,"waiters":[],"declared_at":1798279179.317817,"active_at":1798279179.377468}');
INSERT INTO "claims" VALUES('{HOME}/Code/project/.git','a63ba77d52ae7462','retired','{"agent":"b","owner":null,"id":"a63ba77d52ae7462","plan":"b cookies","stance":{"concepts":["session"],"error_handling":null,"auth_check":"cookies","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"5435e74a1a1287eeaee6db8ac025628469740f41","work":"5435e74a1a1287eeaee6db8ac025628469740f41"},"pull":null,"state":"retired","retired_as":"withdrawn","decision":"revise","turn":3,"compared_in":6,"judging":null,"waiters":[],"declared_at":1798279179.3452578,"active_at":1798279179.3433142}');
CREATE TABLE clashes (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	record TEXT NOT NULL, number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "clashes" VALUES(1,'{HOME}/Code/project/.git','closed','{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":null,"claim_id":"524adfefa7cb3df5","position":"tokens","digest":"7773e3c79fa456c5bfab3621e83052f7","stance":{}},"second":{"agent":"b","owner":null,"claim_id":"a63ba77d52ae7462","position":"cookies","digest":"9aaf0f5ee0502b5f984fe881b1f4cf74","stance":{}},"reason":null,"open":false,"held":"a63ba77d52ae7462"}',1);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	row_id VARCHAR NOT NULL, 
	decision VARCHAR NOT NULL, 
	reason TEXT NOT NULL, 
	decided_by VARCHAR NOT NULL, 
	decided_at FLOAT NOT NULL, 
	undone_at FLOAT, 
	path VARCHAR, 
	evidence TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES(1,'{HOME}/Code/project/.git','9c121de9cd71','F2','dismiss','It is the usual word.','person',1.7982791784779527187e+09,NULL,'app.py','{"severity":"low","anchors":["fd1ace394263964987f3cc1b574bf2e5"],"findings":[{"title":"The name is vague","detail":null,"severity":null,"path":null,"line":null,"quote":null,"fix":null,"out_of_scope":false}],"digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010"}');
CREATE TABLE diffs (
	run_id VARCHAR NOT NULL, 
	parts TEXT NOT NULL, since TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "diffs" VALUES('4f3a7dfd1dc1','[[{"path":"one.txt","text":"diff --git a/one.txt b/one.txt\nnew file mode 100644\n--- /dev/null\n+++ b/one.txt\n@@ -0,0 +1 @@\n+1\n"}]]','[]');
INSERT INTO "diffs" VALUES('9c121de9cd71','[[{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]]','[]');
INSERT INTO "diffs" VALUES('07eee4c09171','[[{"path":"README.md","text":"diff --git a/README.md b/README.md\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-# Statistics\n+# Means\n"},{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]]','[[{"path":"README.md","text":"diff --git a/README.md b/README.md\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-# Statistics\n+# Means\n"}]]');
CREATE TABLE judgements (
	project VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, "key")
);
CREATE TABLE memories (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	superseded_by INTEGER, 
	record TEXT NOT NULL, number INTEGER, 
	PRIMARY KEY (id), 
	FOREIGN KEY(superseded_by) REFERENCES memories (id)
);
INSERT INTO "memories" VALUES(1,'{HOME}/Code/project/.git','068b371f46c27501d25f95796a1277ec63904d490fdb2ec038d4173fa16d6e79',NULL,'{"type":"handoff","agent":"a","owner":null,"content":"Changed: Tokens\nUntouched: Logout\nAssumptions: One key\nPlan: a tokens","concepts":["session"],"written_at":1798279179.3777633}',1);
INSERT INTO "memories" VALUES(2,'{HOME}/Code/project/.git','2005d0de63905c031a28091f5d06a696bd112fa0d110cab601b56a4b2bd15109',NULL,'{"type":"decision","agent":"a","owner":null,"content":"Merged: a tokens\nauth_check: tokens","concepts":["session"],"written_at":1798279179.4088523}',2);
INSERT INTO "memories" VALUES(3,'{HOME}/Code/project/.git','320ee119040e341afaf780f8bed200f4e9d07a3706df725bb236f9b753014036',NULL,'{"type":"decision","agent":null,"owner":null,"content":"Sessions expire hourly.","concepts":[],"written_at":1798279179.7312806}',3);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','memory_index','memory_index',0,'CREATE VIRTUAL TABLE memory_index USING fts5(body, tokenize=porter)');
CREATE TABLE 'memory_index_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "memory_index_config" VALUES('version',4);
CREATE TABLE 'memory_index_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO "memory_index_content" VALUES(1,'changed tokens untouched logout assumptions one key plan a tokens session');
INSERT INTO "memory_index_content" VALUES(2,'merged a tokens auth check tokens session');
INSERT INTO "memory_index_content" VALUES(3,'sessions expire hourly');
CREATE TABLE 'memory_index_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "memory_index_data" VALUES(1,X'0315');
INSERT INTO "memory_index_data" VALUES(10,X'000000000103030003010101020101030101');
INSERT INTO "memory_index_data" VALUES(137438953473,X'0000006502306101020A02067373756D707401020601056368616E6701020201036B656901020801066C6F676F757401020501026F6E0102070104706C616E010209010773657373696F6E01020C0105746F6B656E0104030A0107756E746F75636801020404060B0A080B07090C0B');
INSERT INTO "memory_index_data" VALUES(274877906945,X'0000003C02306102020302037574680202050105636865636B02020601046D657267020202010773657373696F6E0202080105746F6B656E020404050406080A090C');
INSERT INTO "memory_index_data" VALUES(412316860417,X'00000025063065787069720302030106686F75726C69030204010773657373696F6E030202040A0B');
CREATE TABLE 'memory_index_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "memory_index_docsize" VALUES(1,X'0B');
INSERT INTO "memory_index_docsize" VALUES(2,X'07');
INSERT INTO "memory_index_docsize" VALUES(3,X'03');
CREATE TABLE 'memory_index_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "memory_index_idx" VALUES(1,X'',2);
INSERT INTO "memory_index_idx" VALUES(2,X'',2);
INSERT INTO "memory_index_idx" VALUES(3,X'',2);
CREATE TABLE memory_vectors (
	project VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	memory_id INTEGER NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (project, model, memory_id), 
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
CREATE TABLE messages (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	at FLOAT NOT NULL, 
	agent VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE plan_events (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	at FLOAT NOT NULL, 
	kind VARCHAR NOT NULL, 
	agent VARCHAR, 
	record TEXT NOT NULL, number INTEGER, owner VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "plan_events" VALUES(1,'{HOME}/Code/project/.git',1.79827917931732058527e+09,'declared','a','{"claim_id": "524adfefa7cb3df5", "plan": "a tokens", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "tokens", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',1,NULL);
INSERT INTO "plan_events" VALUES(2,'{HOME}/Code/project/.git',1.79827917932204484939e+09,'compared','a','{"claim_id": "524adfefa7cb3df5", "verdict": "proceed", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "tokens"}, "against": {}, "rulings": []}',2,NULL);
INSERT INTO "plan_events" VALUES(3,'{HOME}/Code/project/.git',1.79827917934513068203e+09,'declared','b','{"claim_id": "a63ba77d52ae7462", "plan": "b cookies", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "cookies", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',3,NULL);
INSERT INTO "plan_events" VALUES(4,'{HOME}/Code/project/.git',1.79827917934714961055e+09,'compared','b','{"claim_id": "a63ba77d52ae7462", "verdict": "wait", "clashes": ["C1"], "stance": {"concepts": ["session"], "auth_check": "cookies"}, "against": {"524adfefa7cb3df5": {"concepts": ["session"], "auth_check": "tokens"}}, "rulings": []}',4,NULL);
INSERT INTO "plan_events" VALUES(5,'{HOME}/Code/project/.git',1.79827917935834646228e+09,'ruled',NULL,'{"ruling_id": "R1", "clash_id": "C1", "ruling": "auth_check for session: \"tokens\", not \"cookies\". They need no store."}',5,NULL);
INSERT INTO "plan_events" VALUES(6,'{HOME}/Code/project/.git',1.79827917935898089416e+09,'compared','b','{"claim_id": "a63ba77d52ae7462", "verdict": "revise", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "cookies"}, "against": {"524adfefa7cb3df5": {"concepts": ["session"], "auth_check": "tokens"}}, "rulings": ["R1"]}',6,NULL);
INSERT INTO "plan_events" VALUES(7,'{HOME}/Code/project/.git',1798279179.38616,'remembered','a','{"entry_id": "M1", "type": "handoff"}',7,NULL);
INSERT INTO "plan_events" VALUES(8,'{HOME}/Code/project/.git',1.79827917938733744616e+09,'handed_off','a','{"claim_id": "524adfefa7cb3df5", "entry_id": "M1"}',8,NULL);
INSERT INTO "plan_events" VALUES(9,'{HOME}/Code/project/.git',1.79827917940864777561e+09,'merged','a','{"claim_id": "524adfefa7cb3df5", "note": ""}',9,NULL);
INSERT INTO "plan_events" VALUES(10,'{HOME}/Code/project/.git',1.79827917940956616407e+09,'remembered','a','{"entry_id": "M2", "type": "decision"}',10,NULL);
INSERT INTO "plan_events" VALUES(11,'{HOME}/Code/project/.git',1.79827917941390109067e+09,'withdrawn','b','{"claim_id": "a63ba77d52ae7462", "note": ""}',11,NULL);
INSERT INTO "plan_events" VALUES(12,'{HOME}/Code/project/.git',1.79827917977575087553e+09,'remembered',NULL,'{"entry_id": "M3", "type": "decision"}',12,NULL);
CREATE TABLE readers (
	project VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	last_read INTEGER NOT NULL, 
	PRIMARY KEY (project, agent)
);
CREATE TABLE rulings (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	retracted_at FLOAT, 
	record TEXT NOT NULL, number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "rulings" VALUES(1,'{HOME}/Code/project/.git',NULL,'{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":null,"claim_id":"524adfefa7cb3df5","position":"tokens","digest":"7773e3c79fa456c5bfab3621e83052f7","stance":{}},"second":{"agent":"b","owner":null,"claim_id":"a63ba77d52ae7462","position":"cookies","digest":"9aaf0f5ee0502b5f984fe881b1f4cf74","stance":{}},"reason":null,"clash_id":"C1","choice":"first","note":"They need no store.","owner":null,"ruled_at":1798279179.3566306,"retracted_at":null}',1);
CREATE TABLE runs (
	id VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	project VARCHAR NOT NULL, 
	root VARCHAR NOT NULL, 
	branch VARCHAR, 
	workflow VARCHAR NOT NULL, 
	subject TEXT NOT NULL, 
	roster VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	gate VARCHAR NOT NULL, 
	verdict VARCHAR, 
	stop_reason TEXT, 
	needs_snapshot BOOLEAN NOT NULL, 
	host_answer TEXT, 
	research TEXT, 
	matrix TEXT NOT NULL, 
	brief TEXT NOT NULL, line VARCHAR, followed_by VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('4f3a7dfd1dc1',1.79827917695909953116e+09,'{HOME}/Code/project/.git','{HOME}/Code/project',NULL,'review','bd6e04b69c9e..2b49a9001a53','2cdfc04a89599569dd2e60368725f727020505a140078ade600445296a4db86d','done','open','approve',NULL,0,NULL,NULL,'{"rows":[],"labels":{"first":"A","second":"B"},"merged_calls":[1,2],"host_merged":false,"previous_run":null,"no_longer_raised":[],"closed":[],"closed_before":[],"set_aside":[],"last_number":0}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":"bd6e04b69c9e846fea2885a5366850affd098db6..2b49a9001a53f26fb9acb998823d1c4ffece88e5","plan_text":null,"agents":["first","second"],"models":{},"roles":[],"rounds":null,"extended":false,"mode":"revise","scope_path":null,"focus":"Whether it does this task: Add a file\n\necho 1 > one.txt","base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":null,"fresh":false,"line":"task:1","author_summary":"The program exited with status 0.","only_persons_dismiss":true},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"bd6e04b69c9e846fea2885a5366850affd098db6","head":"2b49a9001a53f26fb9acb998823d1c4ffece88e5","digest":"b5cc6267f8872bab418546b30c2bbaf7c1bdba403e3a42c88191655cd5c07ff3","complete":true,"files":["one.txt"],"omitted":[],"redactions":0,"target":"bd6e04b69c9e..2b49a9001a53","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff bd6e04b69c9e846fea2885a5366850affd098db6 2b49a9001a53f26fb9acb998823d1c4ffece88e5","context":{"branch":null,"commits":["Add a file"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"source_files":[],"notes":[]},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false}],"stances":{"first":"neutral","second":"neutral"},"pieces":{"first":[1],"second":[1]},"host":null,"guidance":{"rulings":[],"notes":[]},"notes":[],"names_in_diff":[],"line":"task:1","follows":{},"previous_digest":null,"since":null,"repeats":false,"resolved_threads":[],"taken_in":[]}','task:1',NULL);
INSERT INTO "runs" VALUES('9c121de9cd71',1.79827917793778395655e+09,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','d2bba4ad817177c9ff48405cd8f3d3b258ebcd528140c506d4d57c49110ef640','done','open','request-changes',NULL,0,NULL,NULL,'{"rows":[{"id":"F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"seat":"first","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code."}],"dismissed":null,"resembles":null,"status":null,"carried":null,"proof":null,"proof_call":null,"prover":null},{"id":"F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"seat":"first","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":null,"resembles":null,"status":null,"carried":null,"proof":null,"proof_call":null,"prover":null}],"labels":{"first":"A","second":"B"},"merged_calls":[3,4],"host_merged":false,"previous_run":null,"no_longer_raised":[],"closed":[],"closed_before":[],"set_aside":[],"last_number":2}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"plan_text":null,"agents":[],"models":{},"roles":[],"rounds":null,"extended":false,"mode":"revise","scope_path":null,"focus":null,"base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":null,"fresh":false,"line":null,"author_summary":null,"only_persons_dismiss":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"3c62ea00da8541b9948640710fdb7cf09e5e29fb","head":"d12e2cb066a32981c8d14b0b8940b13220605ab4","digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010","complete":true,"files":["app.py"],"omitted":[],"redactions":0,"target":"topic against main","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff 3c62ea00da8541b9948640710fdb7cf09e5e29fb; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Change"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"source_files":[],"notes":[]},"seats":[{"adapter":"command","backend":null,"model":null,"effort":null,"disabled":false,"base_url":null,"api_key_env":null,"context_tokens":null,"command":["{HOME}/reviewers/hand/run"],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"hand","metered":false,"route":"the program run, on its own terms","withheld":false},{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false}],"stances":{"hand":"neutral","first":"neutral","second":"neutral"},"pieces":{"hand":[1],"first":[1],"second":[1]},"host":null,"guidance":{"rulings":[],"notes":[]},"notes":[],"names_in_diff":[],"line":"@topic","follows":{},"previous_digest":null,"since":null,"repeats":false,"resolved_threads":[],"taken_in":[]}','@topic','07eee4c09171');
INSERT INTO "runs" VALUES('07eee4c09171',1.7982791788998734951e+09,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','d2bba4ad817177c9ff48405cd8f3d3b258ebcd528140c506d4d57c49110ef640','done','open','request-changes',NULL,0,NULL,NULL,'{"rows":[{"id":"F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"seat":"(earlier)","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[{"seat":"first","round":2,"vote":"confirm","reason":"I looked at the cited code."},{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code."}],"dismissed":null,"resembles":null,"status":"still-open","carried":{"run_id":"9c121de9cd71","state":"blocking","support":1,"accepted":false,"refutations":[],"code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"},"code_changed":false,"file_changed":false,"digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010","due":true},"proof":null,"proof_call":null,"prover":null}],"labels":{"second":"A","first":"B"},"merged_calls":[7,8],"host_merged":false,"previous_run":"9c121de9cd71","no_longer_raised":[],"closed":[],"closed_before":[],"set_aside":[{"id":"F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"seat":"(earlier)","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":{"by":"person","reason":"It is the usual word.","run_id":"9c121de9cd71","row":"F2"},"resembles":null,"status":"still-open","carried":{"run_id":"9c121de9cd71","state":"open","support":1,"accepted":false,"refutations":[],"code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"},"code_changed":false,"file_changed":false,"digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010","due":true},"proof":null,"proof_call":null,"prover":null}],"last_number":2}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"plan_text":null,"agents":[],"models":{},"roles":[],"rounds":null,"extended":false,"mode":"revise","scope_path":null,"focus":null,"base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":null,"fresh":false,"line":null,"author_summary":null,"only_persons_dismiss":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"3c62ea00da8541b9948640710fdb7cf09e5e29fb","head":"5435e74a1a1287eeaee6db8ac025628469740f41","digest":"895508e11d51eeac5ef099a20f0bf23a14111701728403a793d7c94b7304596a","complete":true,"files":["README.md","app.py"],"omitted":[],"redactions":0,"target":"topic against main","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff 3c62ea00da8541b9948640710fdb7cf09e5e29fb; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Change","Change"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"source_files":[],"notes":[]},"seats":[{"adapter":"command","backend":null,"model":null,"effort":null,"disabled":false,"base_url":null,"api_key_env":null,"context_tokens":null,"command":["{HOME}/reviewers/hand/run"],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"hand","metered":false,"route":"the program run, on its own terms","withheld":false},{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:41319/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:41319","withheld":false}],"stances":{"hand":"neutral","first":"neutral","second":"neutral"},"pieces":{"hand":[1],"first":[1],"second":[1]},"host":null,"guidance":{"rulings":[],"notes":[]},"notes":[],"names_in_diff":[],"line":"@topic","follows":{"9c121de9cd71":6},"previous_digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010","since":null,"repeats":false,"resolved_threads":[],"taken_in":[]}','@topic',NULL);
CREATE TABLE task_events (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	task_id INTEGER, 
	at FLOAT NOT NULL, 
	kind VARCHAR NOT NULL, 
	status VARCHAR, 
	text TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "task_events" VALUES(1,'{HOME}/Code/project/.git',1,1.7982791738911595345e+09,'created','open','Add a file');
INSERT INTO "task_events" VALUES(2,'{HOME}/Code/project/.git',NULL,1.79827917616847538949e+09,'daemon-started',NULL,'worker hand, 4 at once · council first, second · no check · into main');
INSERT INTO "task_events" VALUES(3,'{HOME}/Code/project/.git',1,1.79827917627807521818e+09,'claimed','working','hand-1 has it.');
INSERT INTO "task_events" VALUES(4,'{HOME}/Code/project/.git',1,1.79827917681451964382e+09,'handed-off','in-review','The commit is 2b49a9001a.');
INSERT INTO "task_events" VALUES(5,'{HOME}/Code/project/.git',1,1.79827917715818071369e+09,'approved','merging','The council approved 2b49a9001a.');
INSERT INTO "task_events" VALUES(6,'{HOME}/Code/project/.git',1,1.79827917738802146906e+09,'merged','done','2b49a9001a is merged as 3c62ea00da.');
INSERT INTO "task_events" VALUES(7,'{HOME}/Code/project/.git',NULL,1.79827917746672224998e+09,'daemon-ended',NULL,'idle');
INSERT INTO "task_events" VALUES(8,'{HOME}/Code/project/.git',2,1.79827917752797985075e+09,'created','open','Add another');
CREATE TABLE tasks (
	project VARCHAR NOT NULL, 
	id INTEGER NOT NULL, 
	status VARCHAR NOT NULL, 
	blocked_by INTEGER, 
	rank INTEGER NOT NULL, 
	request VARCHAR, 
	record TEXT NOT NULL, awaits VARCHAR, input_tokens INTEGER DEFAULT '0' NOT NULL, output_tokens INTEGER DEFAULT '0' NOT NULL, cost_usd FLOAT DEFAULT '0' NOT NULL, tokens_missing BOOLEAN DEFAULT '0' NOT NULL, cost_missing BOOLEAN DEFAULT '0' NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "tasks" VALUES('{HOME}/Code/project/.git',1,'done',NULL,0,NULL,'{"project":"{HOME}/Code/project/.git","id":1,"title":"Add a file","body":"echo 1 > one.txt","created_by":"test","created_at":"2026-12-26T09:59:33Z","updated_at":"2026-12-26T09:59:37Z","labels":[],"priority":0,"depends_on":[],"review_pr":null,"status":"done","reason":null,"awaits":null,"blocked_by":null,"request":null,"resume_as":"open","rework_round":0,"setbacks":0,"retry_at":0.0,"moves":0,"check":null,"check_is_masked":false,"check_output":null,"needs_approval":false,"max_rework":7,"spent":{"input_tokens":2745,"output_tokens":40,"cost_usd":0.0,"tokens_missing":true,"cost_missing":true},"uncounted":null,"agent":"hand-1","authors":{"hand":"command"},"turn":2,"feedback":"","disputable":false,"summary":"The program exited with status 0.","conversation":[],"heard_reviews":[],"draft":null,"claim_id":null,"branch":"quorum/task-1-493239","pr":null,"base":"bd6e04b69c9e846fea2885a5366850affd098db6","head":"2b49a9001a53f26fb9acb998823d1c4ffece88e5","onto":null,"kept":null,"pushed":"2b49a9001a53f26fb9acb998823d1c4ffece88e5","checked":null,"checked_merge":null,"approved":"2b49a9001a53f26fb9acb998823d1c4ffece88e5","released":null,"merge_commit":"3c62ea00da8541b9948640710fdb7cf09e5e29fb","notes":[],"runs":[{"run_id":"4f3a7dfd1dc1","commit":"2b49a9001a53f26fb9acb998823d1c4ffece88e5","verdict":"approve"}]}',NULL,2745,40,0.0,1,1);
INSERT INTO "tasks" VALUES('{HOME}/Code/project/.git',2,'open',NULL,0,NULL,'{"project":"{HOME}/Code/project/.git","id":2,"title":"Add another","body":"echo 2 > two.txt","created_by":"test","created_at":"2026-12-26T09:59:37Z","updated_at":"2026-12-26T09:59:37Z","labels":[],"priority":0,"depends_on":[1],"review_pr":null,"status":"open","reason":null,"awaits":null,"blocked_by":null,"request":null,"resume_as":"open","rework_round":0,"setbacks":0,"retry_at":0.0,"moves":0,"check":null,"check_is_masked":false,"check_output":null,"needs_approval":false,"max_rework":7,"spent":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"tokens_missing":false,"cost_missing":false},"uncounted":null,"agent":null,"authors":{},"turn":1,"feedback":"","disputable":false,"summary":"","conversation":[],"heard_reviews":[],"draft":null,"claim_id":null,"branch":null,"pr":null,"base":null,"head":null,"onto":null,"kept":null,"pushed":null,"checked":null,"checked_merge":null,"approved":null,"released":null,"merge_commit":null,"notes":[],"runs":[]}',NULL,0,0,0.0,0,0);
CREATE INDEX runs_by_branch ON runs (project, branch, created_at);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_age ON runs (created_at);
CREATE INDEX calls_by_key ON calls ("key");
CREATE INDEX calls_by_run ON calls (run_id);
CREATE INDEX decisions_by_run ON decisions (run_id);
CREATE INDEX decisions_by_path ON decisions (project, path);
CREATE INDEX clashes_by_status ON clashes (project, status);
CREATE INDEX memories_by_digest ON memories (project, digest);
CREATE INDEX tasks_in_order ON tasks (project, status, blocked_by, rank, id);
CREATE INDEX tasks_by_request ON tasks (project, request);
CREATE INDEX task_events_by_task ON task_events (project, task_id, id);
CREATE INDEX task_events_by_project ON task_events (project, id);
CREATE INDEX messages_by_project ON messages (project, id);
CREATE INDEX runs_by_line ON runs (project, line, followed_by);
CREATE INDEX claims_by_state ON claims (project, state);
CREATE UNIQUE INDEX clashes_by_number ON clashes (project, number);
CREATE UNIQUE INDEX rulings_by_number ON rulings (project, number);
CREATE UNIQUE INDEX memories_by_number ON memories (project, number);
CREATE UNIQUE INDEX plan_events_by_number ON plan_events (project, number);
CREATE INDEX plan_events_by_kind ON plan_events (project, kind);
CREATE INDEX tasks_by_wait ON tasks (project, awaits);
PRAGMA writable_schema=OFF;
COMMIT;
