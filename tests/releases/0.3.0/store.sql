BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0012');
CREATE TABLE calls (
	id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "calls" VALUES(1,'ba74d51bd963','a4331abaa6a7ae6d663dfb9f155861c09780e1af7f3271a641c9c9be658ff26f','answered','{"seat":"first","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1133,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.021,"reused_from":null}');
INSERT INTO "calls" VALUES(2,'ba74d51bd963','4ba4c29f0e57a863752904a866b4869c82288c6a40fad50a3f5761657d3d7568','answered','{"seat":"second","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1133,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.025,"reused_from":null}');
INSERT INTO "calls" VALUES(3,'963ee1be5ef0','eaf77033310bad51b8b231edaf54f24bd4dfc37a223062169b48fe84334001b9','answered','{"seat":"first","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false},{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false}],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1095,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.028,"reused_from":null}');
INSERT INTO "calls" VALUES(4,'963ee1be5ef0','fc85cd491d430c8b8d0d7231ed4860b8e2a5b48175ca5271afbd0645f60e81ff','answered','{"seat":"second","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1095,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.032,"reused_from":null}');
INSERT INTO "calls" VALUES(5,'963ee1be5ef0','76741fe1e528a5775fa30162d6c7a83cf2dbb97e448a402a318991b24e8791ed','answered','{"seat":"second","stage":"examine","round":2,"covers":["F1 2 49944502adb4"],"state":"answered","reply":{"votes":[{"row":"F1","vote":"unsure","reason":"I looked at the cited code."}]},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":744,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.01,"reused_from":null}');
INSERT INTO "calls" VALUES(6,'4dd46818b805','d66c5c04216ac6d682f242d9f865ec1a38bc00ccde5b17fe276653d4115c2f14','answered','{"seat":"first","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1037,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.026,"reused_from":null}');
INSERT INTO "calls" VALUES(7,'4dd46818b805','1c6e53cde77bcf94d0ed7659d9be64df13d96f26e128c908a1a5ee4d63a8f4fa','answered','{"seat":"second","stage":"find","round":1,"covers":["1.1"],"state":"answered","reply":{"summary":"I read the whole change and traced what calls it.","findings":[],"conclusion":null},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":1038,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.03,"reused_from":null}');
INSERT INTO "calls" VALUES(8,'4dd46818b805','cc9d0e84967e3d194a75fcb4273c338dfc3131387b79aeb272bbc792b733a901','answered','{"seat":"first","stage":"examine","round":2,"covers":["F1 2 49944502adb4"],"state":"answered","reply":{"votes":[{"row":"F1","vote":"confirm","reason":"I looked at the cited code."}]},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":667,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.013,"reused_from":null}');
INSERT INTO "calls" VALUES(9,'4dd46818b805','dde832837896d2ce5a57975120333b72dd887ce20f01f9f8c63d6a31697c650d','answered','{"seat":"second","stage":"examine","round":2,"covers":["F1 2 49944502adb4"],"state":"answered","reply":{"votes":[{"row":"F1","vote":"unsure","reason":"I looked at the cited code."}]},"findings_cut":0,"opened":null,"unseen":{},"lost_tools":false,"unreadable":[],"problem":null,"usage":{"input_tokens":667,"output_tokens":20,"cost_usd":null,"cached_tokens":null},"seconds":0.014,"reused_from":null}');
CREATE TABLE claims (
	project VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "claims" VALUES('{HOME}/Code/project/.git','a21ee3612fd3f63f','retired','{"agent":"a","owner":null,"id":"a21ee3612fd3f63f","plan":"a tokens","stance":{"concepts":["session"],"error_handling":null,"auth_check":"tokens","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f","work":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f"},"pull":null,"pull_problem":null,"state":"retired","retired_as":"merged","decision":"proceed","turn":1,"compared_in":2,"judging":null,"waiters":[],"merged_despite":[],"declared_at":1798706630.4541178,"active_at":1798706630.5064862,"keywords":"token","files":[]}');
INSERT INTO "claims" VALUES('{HOME}/Code/project/.git','a04703aed2deaf73','retired','{"agent":"b","owner":null,"id":"a04703aed2deaf73","plan":"b cookies","stance":{"concepts":["session"],"error_handling":null,"auth_check":"cookies","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f","work":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f"},"pull":null,"pull_problem":null,"state":"retired","retired_as":"withdrawn","decision":"revise","turn":3,"compared_in":6,"judging":null,"waiters":[],"merged_despite":[],"declared_at":1798706630.4764996,"active_at":1798706630.4731886,"keywords":"cooky","files":[]}');
CREATE TABLE clashes (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	record TEXT NOT NULL, number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "clashes" VALUES(1,'{HOME}/Code/project/.git','closed','{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":null,"claim_id":"a21ee3612fd3f63f","position":"tokens","digest":"7773e3c79fa456c5bfab3621e83052f7","stance":{}},"second":{"agent":"b","owner":null,"claim_id":"a04703aed2deaf73","position":"cookies","digest":"9aaf0f5ee0502b5f984fe881b1f4cf74","stance":{}},"reason":null,"open":false,"held":"a04703aed2deaf73","ended":"This is set aside, since the plan of b must be revised under R1. It comes back if the revised plan still differs."}',1);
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
INSERT INTO "decisions" VALUES(1,'{HOME}/Code/project/.git','963ee1be5ef0','F2','dismiss','It is the usual word.','person',1798706630.0476658,NULL,'app.py','{"key":"963ee1be5ef0:F2","severity":"low","anchors":["fd1ace394263964987f3cc1b574bf2e5"],"code":"def mean(values):","findings":[{"title":"The name is vague","detail":null,"severity":null,"path":null,"line":null,"quote":null,"fix":null,"out_of_scope":false,"unredacted":"1d9b93183a91071e77821d092979597aeff2b3d57d9ba87497036629a4372b07"}],"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb"}');
CREATE TABLE diffs (
	run_id VARCHAR NOT NULL, 
	parts TEXT NOT NULL, since TEXT, changed_files TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "diffs" VALUES('ba74d51bd963','[[{"path":"one.txt","text":"diff --git a/one.txt b/one.txt\nnew file mode 100644\n--- /dev/null\n+++ b/one.txt\n@@ -0,0 +1 @@\n+1\n"}]]','[]','{"one.txt":{"before":null,"after":"1\n","renamed_from":null,"mode":"100644","line_ends":null}}');
INSERT INTO "diffs" VALUES('963ee1be5ef0','[[{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]]','[]','{"app.py":{"before":"def mean(values):\n    return sum(values) / max(len(values), 1)\n","after":"def mean(values):\n    return sum(values) / len(values)\n","renamed_from":null,"mode":"100644","line_ends":null}}');
INSERT INTO "diffs" VALUES('4dd46818b805','[[{"path":"README.md","text":"diff --git a/README.md b/README.md\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-# Statistics\n+# Means\n"},{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]]','[[{"path":"README.md","text":"diff --git a/README.md b/README.md\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-# Statistics\n+# Means\n"}]]','{"README.md":{"before":"# Statistics\n","after":"# Means\n","renamed_from":null,"mode":"100644","line_ends":null},"app.py":{"before":"def mean(values):\n    return sum(values) / max(len(values), 1)\n","after":"def mean(values):\n    return sum(values) / len(values)\n","renamed_from":null,"mode":"100644","line_ends":null}}');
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
INSERT INTO "memories" VALUES(1,'{HOME}/Code/project/.git','068b371f46c27501d25f95796a1277ec63904d490fdb2ec038d4173fa16d6e79',NULL,'{"type":"handoff","agent":"a","owner":null,"content":"Changed: Tokens\nUntouched: Logout\nAssumptions: One key\nPlan: a tokens","concepts":["session"],"written_at":1798706630.5072374}',1);
INSERT INTO "memories" VALUES(2,'{HOME}/Code/project/.git','2005d0de63905c031a28091f5d06a696bd112fa0d110cab601b56a4b2bd15109',NULL,'{"type":"decision","agent":"a","owner":null,"content":"Merged: a tokens\nauth_check: tokens","concepts":["session"],"written_at":1798706630.5259628}',2);
INSERT INTO "memories" VALUES(3,'{HOME}/Code/project/.git','320ee119040e341afaf780f8bed200f4e9d07a3706df725bb236f9b753014036',NULL,'{"type":"decision","agent":null,"owner":null,"content":"Sessions expire hourly.","concepts":[],"written_at":1798706630.5644705}',3);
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
CREATE TABLE patches (
	run_id VARCHAR NOT NULL, 
	row_id VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, row_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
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
INSERT INTO "plan_events" VALUES(1,'{HOME}/Code/project/.git',1798706630.4530072,'declared','a','{"claim_id": "a21ee3612fd3f63f", "plan": "a tokens", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "tokens", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',1,NULL);
INSERT INTO "plan_events" VALUES(2,'{HOME}/Code/project/.git',1798706630.4572396,'compared','a','{"claim_id": "a21ee3612fd3f63f", "verdict": "proceed", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "tokens"}, "against": {}, "rulings": []}',2,NULL);
INSERT INTO "plan_events" VALUES(3,'{HOME}/Code/project/.git',1798706630.4762242,'declared','b','{"claim_id": "a04703aed2deaf73", "plan": "b cookies", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "cookies", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',3,NULL);
INSERT INTO "plan_events" VALUES(4,'{HOME}/Code/project/.git',1798706630.4809501,'compared','b','{"claim_id": "a04703aed2deaf73", "verdict": "wait", "clashes": ["C1"], "stance": {"concepts": ["session"], "auth_check": "cookies"}, "against": {"a21ee3612fd3f63f": {"concepts": ["session"], "auth_check": "tokens"}}, "rulings": []}',4,NULL);
INSERT INTO "plan_events" VALUES(5,'{HOME}/Code/project/.git',1798706630.4926517,'ruled',NULL,'{"ruling_id": "R1", "clash_id": "C1", "ruling": "auth_check for session: \"tokens\", not \"cookies\". They need no store."}',5,NULL);
INSERT INTO "plan_events" VALUES(6,'{HOME}/Code/project/.git',1798706630.4945066,'compared','b','{"claim_id": "a04703aed2deaf73", "verdict": "revise", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "cookies"}, "against": {"a21ee3612fd3f63f": {"concepts": ["session"], "auth_check": "tokens"}}, "rulings": ["R1"]}',6,NULL);
INSERT INTO "plan_events" VALUES(7,'{HOME}/Code/project/.git',1798706630.5120287,'remembered','a','{"entry_id": "M1", "type": "handoff"}',7,NULL);
INSERT INTO "plan_events" VALUES(8,'{HOME}/Code/project/.git',1798706630.5149436,'handed_off','a','{"claim_id": "a21ee3612fd3f63f", "entry_id": "M1"}',8,NULL);
INSERT INTO "plan_events" VALUES(9,'{HOME}/Code/project/.git',1798706630.5257013,'merged','a','{"claim_id": "a21ee3612fd3f63f", "note": "", "despite": []}',9,NULL);
INSERT INTO "plan_events" VALUES(10,'{HOME}/Code/project/.git',1798706630.5274649,'remembered','a','{"entry_id": "M2", "type": "decision", "claim_id": "a21ee3612fd3f63f"}',10,NULL);
INSERT INTO "plan_events" VALUES(11,'{HOME}/Code/project/.git',1798706630.5311325,'withdrawn','b','{"claim_id": "a04703aed2deaf73", "note": ""}',11,NULL);
INSERT INTO "plan_events" VALUES(12,'{HOME}/Code/project/.git',1798706630.5854735,'remembered',NULL,'{"entry_id": "M3", "type": "decision"}',12,NULL);
CREATE TABLE readers (
	project VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	last_read INTEGER NOT NULL, 
	PRIMARY KEY (project, agent)
);
CREATE TABLE record (
	run_id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	lasts BOOLEAN NOT NULL, 
	entry TEXT, 
	PRIMARY KEY (run_id)
);
INSERT INTO "record" VALUES('ba74d51bd963','{HOME}/Code/project/.git',1798706629.599123,0,'{"reviewed":{"run_id":"ba74d51bd963","content":"780c8067ad23d0147bb40004670eb9b817c3e35093358f65dfeb2b0ae4bba571","root":"{HOME}/Code/project","line":"task:1","base":"9848f6b16a7f89152442e37b57358b019261c94a","head":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","uncommitted":false,"paths":[],"files":["one.txt"],"marks":[["one.txt","+6b86b273ff34"]],"terms":"e910c6eec4628739ff3a5a33080570ef798c8ba62c2fcea0ea65747f859f63c9","scope":null,"seats":{"first":"2db16b08ac9d4698687d9a8a513fdfb492d1c4e9f791aa36a77d6ed9a4d6beb2","second":"cb0a5923a18712fe2d77ac8709c312a0a689850c1365c6a3b2d2b370e9d52d62"},"last_number":0,"our_ids":{}},"rows":[]}');
INSERT INTO "record" VALUES('963ee1be5ef0','{HOME}/Code/project/.git',1798706629.8994517,1,'{"reviewed":{"run_id":"963ee1be5ef0","content":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","root":"{HOME}/Code/project","line":null,"base":"a6a90d8f2a355d2da9fc6c351c279880735622fe","head":"f0313424dc71a7c24076c14219c4f36796a7f9e9","uncommitted":false,"paths":[],"files":["app.py"],"marks":[["app.py","+d4c5edd28c6f"]],"terms":"98a1f1f2b80bcb2a501b255bed23fdb821bb140d77dc34ce774b5f7242dbe32d","scope":null,"seats":{"first":"2db16b08ac9d4698687d9a8a513fdfb492d1c4e9f791aa36a77d6ed9a4d6beb2","second":"cb0a5923a18712fe2d77ac8709c312a0a689850c1365c6a3b2d2b370e9d52d62"},"last_number":2,"our_ids":{}},"rows":[{"id":"F1","key":"963ee1be5ef0:F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"unredacted":"4e93c0becd09b2b1b03fc7bbfcbfc6f85a3893a14ef62a5920d2192452897f11","seat":"(earlier)","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":{"run_id":"963ee1be5ef0","judged_at":1798706629.8994517,"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","marks":[["app.py","+d4c5edd28c6f"]],"code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"},"code_changed":false,"changed":false,"due":false,"rest":null,"grounds":[],"later_edits":[],"refutations":[],"votes":[{"seat":"first","round":1,"vote":"confirm","reason":"","saw":null,"withdraws":false,"only_reviews":false,"hidden":false},{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false}],"raisers":["first"],"accepted":false,"dismissal":null,"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":false},{"id":"F2","key":"963ee1be5ef0:F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"unredacted":"1d9b93183a91071e77821d092979597aeff2b3d57d9ba87497036629a4372b07","seat":"(earlier)","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":{"run_id":"963ee1be5ef0","judged_at":1798706629.8994517,"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","marks":[["app.py","+d4c5edd28c6f"],["","f0313424dc71a7c24076c14219c4f36796a7f9e9"]],"code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"},"code_changed":false,"changed":false,"due":false,"rest":null,"grounds":[],"later_edits":[],"refutations":[],"votes":[{"seat":"first","round":1,"vote":"confirm","reason":"","saw":null,"withdraws":false,"only_reviews":false,"hidden":false}],"raisers":["first"],"accepted":false,"dismissal":null,"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":false}]}');
INSERT INTO "record" VALUES('4dd46818b805','{HOME}/Code/project/.git',1798706630.162245,1,'{"reviewed":{"run_id":"4dd46818b805","content":"df17466ed1df5b1dab540147e674faeb8f4d29ab1747167d133324f8ac3f1942","root":"{HOME}/Code/project","line":null,"base":"a6a90d8f2a355d2da9fc6c351c279880735622fe","head":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f","uncommitted":false,"paths":[],"files":["README.md","app.py"],"marks":[["app.py","+d4c5edd28c6f"]],"terms":"98a1f1f2b80bcb2a501b255bed23fdb821bb140d77dc34ce774b5f7242dbe32d","scope":null,"seats":{"first":"2db16b08ac9d4698687d9a8a513fdfb492d1c4e9f791aa36a77d6ed9a4d6beb2","second":"cb0a5923a18712fe2d77ac8709c312a0a689850c1365c6a3b2d2b370e9d52d62"},"last_number":2,"our_ids":{}},"rows":[{"id":"F1","key":"963ee1be5ef0:F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"unredacted":"4e93c0becd09b2b1b03fc7bbfcbfc6f85a3893a14ef62a5920d2192452897f11","seat":"(earlier)","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":{"run_id":"4dd46818b805","judged_at":1798706630.162245,"digest":"df17466ed1df5b1dab540147e674faeb8f4d29ab1747167d133324f8ac3f1942","marks":[["app.py","+d4c5edd28c6f"]],"code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"},"code_changed":false,"changed":true,"due":true,"rest":null,"grounds":[{"path":"README.md","lines":"# Means\n","state":"1"}],"later_edits":[],"refutations":[],"votes":[{"seat":"first","round":2,"vote":"confirm","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false},{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false}],"raisers":["first"],"accepted":false,"dismissal":null,"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":false},{"id":"F2","key":"963ee1be5ef0:F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"unredacted":"1d9b93183a91071e77821d092979597aeff2b3d57d9ba87497036629a4372b07","seat":"(earlier)","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":{"run_id":"4dd46818b805","judged_at":1798706629.8994517,"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","marks":[["app.py","+d4c5edd28c6f"],["","f0313424dc71a7c24076c14219c4f36796a7f9e9"]],"code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"},"code_changed":false,"changed":true,"due":true,"rest":"dismissed","grounds":[],"later_edits":[],"refutations":[],"votes":[],"raisers":["first"],"accepted":false,"dismissal":{"by":"person","reason":"It is the usual word.","run_id":"963ee1be5ef0","row":"F2"},"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":false}]}');
CREATE TABLE record_terms (
	term VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	PRIMARY KEY (term, run_id), 
	FOREIGN KEY(run_id) REFERENCES record (run_id) ON DELETE CASCADE
);
INSERT INTO "record_terms" VALUES('780c8067ad23d0147bb40004670eb9b817c3e35093358f65dfeb2b0ae4bba571','ba74d51bd963');
INSERT INTO "record_terms" VALUES('+6b86b273ff34','ba74d51bd963');
INSERT INTO "record_terms" VALUES('3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86','ba74d51bd963');
INSERT INTO "record_terms" VALUES('task:1','ba74d51bd963');
INSERT INTO "record_terms" VALUES('+d4c5edd28c6f','963ee1be5ef0');
INSERT INTO "record_terms" VALUES('7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb','963ee1be5ef0');
INSERT INTO "record_terms" VALUES('f0313424dc71a7c24076c14219c4f36796a7f9e9','963ee1be5ef0');
INSERT INTO "record_terms" VALUES('df17466ed1df5b1dab540147e674faeb8f4d29ab1747167d133324f8ac3f1942','4dd46818b805');
INSERT INTO "record_terms" VALUES('82a6e4a9b0fb821bd4870e23fc3992f0451aa92f','4dd46818b805');
INSERT INTO "record_terms" VALUES('f0313424dc71a7c24076c14219c4f36796a7f9e9','4dd46818b805');
INSERT INTO "record_terms" VALUES('+d4c5edd28c6f','4dd46818b805');
CREATE TABLE rulings (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	retracted_at FLOAT, 
	record TEXT NOT NULL, number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "rulings" VALUES(1,'{HOME}/Code/project/.git',NULL,'{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":null,"claim_id":"a21ee3612fd3f63f","position":"tokens","digest":"7773e3c79fa456c5bfab3621e83052f7","stance":{}},"second":{"agent":"b","owner":null,"claim_id":"a04703aed2deaf73","position":"cookies","digest":"9aaf0f5ee0502b5f984fe881b1f4cf74","stance":{}},"reason":null,"clash_id":"C1","choice":"first","note":"They need no store.","owner":null,"ruled_at":1798706630.488961,"retracted_at":null}',1);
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
	brief TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('ba74d51bd963',1798706629.599123,'{HOME}/Code/project/.git','{HOME}/Code/project',NULL,'review','9848f6b16a7f..3d72261a5b28','c227f812991042dbe9bcff83e02db244e613e7fca71afdc4c784890b844da6bf','done','open','approve',NULL,0,NULL,NULL,'{"rows":[],"hidden":[],"labels":{"first":"A","second":"B"},"merged_calls":[1,2],"host_merged":false,"previous_run":null,"no_longer_raised":[],"last_number":0,"our_ids":{}}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":"9848f6b16a7f89152442e37b57358b019261c94a..3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","plan_text":null,"agents":["first","second"],"models":{},"roles":[],"rounds":null,"extended":false,"deep":false,"mode":"revise","scope_path":null,"focus":"Whether it does this task: Add a file\n\necho 1 > one.txt","base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":25.0,"fresh":false,"line":"task:1","author_summary":"The program exited with status 0.","publishes":true,"fork":null,"only_persons_dismiss":true,"for_eval":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"9848f6b16a7f89152442e37b57358b019261c94a","head":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","digest":"b5cc6267f8872bab418546b30c2bbaf7c1bdba403e3a42c88191655cd5c07ff3","complete":true,"files":["one.txt"],"omitted":[],"redactions":0,"masks":[],"target":"9848f6b16a7f..3d72261a5b28","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"tree":"780c8067ad23d0147bb40004670eb9b817c3e35093358f65dfeb2b0ae4bba571","part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff 9848f6b16a7f89152442e37b57358b019261c94a 3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","context":{"branch":null,"commits":["Add a file\n\nTask: 1"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"programs":[],"old_versions":null,"source_files":[],"notes":[]},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false}],"stances":{"first":"neutral","second":"neutral"},"pieces":{"first":[1],"second":[1]},"deep":null,"changed_lines":1,"host":null,"guidance":{"rulings":[],"notes":[]},"notes":[],"names_in_diff":[],"line":"task:1","previous_digest":null,"since":null,"widened":false,"resolved_threads":[],"letter_seed":"50caa3945c2a0034eabc300abfa60c39c9b74054fdab4b648558bc8361ffba0c","resumed_after":0}');
INSERT INTO "runs" VALUES('963ee1be5ef0',1798706629.8994517,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','c227f812991042dbe9bcff83e02db244e613e7fca71afdc4c784890b844da6bf','done','open','request-changes',NULL,0,NULL,NULL,'{"rows":[{"id":"F1","key":"963ee1be5ef0:F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"unredacted":null,"seat":"first","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false}],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":null,"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":true},{"id":"F2","key":"963ee1be5ef0:F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"unredacted":null,"seat":"first","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":null,"resembles":null,"challenge":null,"status":null,"carried":null,"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":false}],"hidden":[],"labels":{"first":"A","second":"B"},"merged_calls":[3,4,5],"host_merged":false,"previous_run":null,"no_longer_raised":[],"last_number":2,"our_ids":{}}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"plan_text":null,"agents":[],"models":{},"roles":[],"rounds":null,"extended":false,"deep":false,"mode":"revise","scope_path":null,"focus":null,"base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":null,"fresh":false,"line":null,"author_summary":null,"publishes":false,"fork":null,"only_persons_dismiss":false,"for_eval":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"a6a90d8f2a355d2da9fc6c351c279880735622fe","head":"f0313424dc71a7c24076c14219c4f36796a7f9e9","digest":"7d95d8304f98c872364d640e39d2b6d1ca580b53b92fb0cf55ea6ab741d86010","complete":true,"files":["app.py"],"omitted":[],"redactions":0,"masks":[],"target":"topic against main","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"tree":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff a6a90d8f2a355d2da9fc6c351c279880735622fe; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Change"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"programs":[],"old_versions":".quorum-before","source_files":[],"notes":[]},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false}],"stances":{"first":"neutral","second":"neutral"},"pieces":{"first":[1],"second":[1]},"deep":null,"changed_lines":2,"host":null,"guidance":{"rulings":[],"notes":[]},"notes":["hand is skipped: it is a worker, and reviews only when named."],"names_in_diff":[],"line":null,"previous_digest":null,"since":null,"widened":false,"resolved_threads":[],"letter_seed":"853a01a7c781ff560e6e81fc3d61da6670f0fd871e4e0a3f62e5cce6d130dc49","resumed_after":0}');
INSERT INTO "runs" VALUES('4dd46818b805',1798706630.162245,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','c227f812991042dbe9bcff83e02db244e613e7fca71afdc4c784890b844da6bf','done','open','request-changes',NULL,0,NULL,NULL,'{"rows":[{"id":"F1","key":"963ee1be5ef0:F1","members":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"unredacted":"4e93c0becd09b2b1b03fc7bbfcbfc6f85a3893a14ef62a5920d2192452897f11","seat":"(earlier)","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[{"seat":"first","round":2,"vote":"confirm","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false},{"seat":"second","round":2,"vote":"unsure","reason":"I looked at the cited code.","saw":"49944502adb4","withdraws":false,"only_reviews":false,"hidden":false}],"dismissed":null,"resembles":null,"challenge":null,"status":"still-open","carried":{"run_id":"963ee1be5ef0","judged_at":1798706629.8994517,"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","marks":[["app.py","+d4c5edd28c6f"]],"code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"},"code_changed":false,"changed":true,"due":true,"rest":null,"grounds":[{"path":"README.md","lines":"# Means\n","state":"1"}],"later_edits":[],"refutations":[],"votes":[],"raisers":["first"],"accepted":false,"dismissal":null,"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":null,"blocks":true}],"hidden":[{"id":"F2","key":"963ee1be5ef0:F2","members":[{"title":"The name is vague","detail":null,"severity":"low","path":"app.py","line":1,"quote":"def mean(values):","fix":null,"out_of_scope":false,"unredacted":"1d9b93183a91071e77821d092979597aeff2b3d57d9ba87497036629a4372b07","seat":"(earlier)","citation":"verified","code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"}}],"votes":[],"dismissed":{"by":"person","reason":"It is the usual word.","run_id":"963ee1be5ef0","row":"F2"},"resembles":null,"challenge":null,"status":"still-open","carried":{"run_id":"963ee1be5ef0","judged_at":1798706629.8994517,"digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","marks":[["app.py","+d4c5edd28c6f"],["","f0313424dc71a7c24076c14219c4f36796a7f9e9"]],"code":{"text":"def mean(values):","line":1,"removed":false,"anchor":"fd1ace394263964987f3cc1b574bf2e5"},"code_changed":false,"changed":true,"due":true,"rest":null,"grounds":[],"later_edits":[],"refutations":[],"votes":[],"raisers":["first"],"accepted":false,"dismissal":null,"was_dismissed":false,"challenged":false},"proof":null,"proof_call":null,"prover":null,"set_aside":"dismissed","blocks":false}],"labels":{"second":"A","first":"B"},"merged_calls":[6,7,8,9],"host_merged":false,"previous_run":"963ee1be5ef0","no_longer_raised":[],"last_number":2,"our_ids":{}}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"plan_text":null,"agents":[],"models":{},"roles":[],"rounds":null,"extended":false,"deep":false,"mode":"revise","scope_path":null,"focus":null,"base":null,"paths":[],"only":[],"exclude":[],"rules":true,"prove":false,"research":true,"timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"max_cost":null,"fresh":false,"line":null,"author_summary":null,"publishes":false,"fork":null,"only_persons_dismiss":false,"for_eval":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"a6a90d8f2a355d2da9fc6c351c279880735622fe","head":"82a6e4a9b0fb821bd4870e23fc3992f0451aa92f","digest":"895508e11d51eeac5ef099a20f0bf23a14111701728403a793d7c94b7304596a","complete":true,"files":["README.md","app.py"],"omitted":[],"redactions":0,"masks":[],"target":"topic against main","paths":[],"only":[],"excluded":[],"changed_outside_paths":0,"rules":[],"parts":1,"uncommitted":false},"tree":"df17466ed1df5b1dab540147e674faeb8f4d29ab1747167d133324f8ac3f1942","part_count":1,"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff a6a90d8f2a355d2da9fc6c351c279880735622fe; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Change","Change"],"conventions":[]},"plan":null,"scope":null,"pull_request":null,"rules":[],"added_secrets":[],"programs":[],"old_versions":".quorum-before","source_files":[],"notes":[]},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:44475/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"stance":null,"api_key_header":null,"headers":{},"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:44475","withheld":false}],"stances":{"first":"neutral","second":"neutral"},"pieces":{"first":[1],"second":[1]},"deep":null,"changed_lines":4,"host":null,"guidance":{"rulings":[],"notes":[]},"notes":["hand is skipped: it is a worker, and reviews only when named."],"names_in_diff":[],"line":null,"previous_digest":"7e35fb6736550994c390a24ce64fe52f006f10297fd4c757bef1bb102f8afaeb","since":{"run_id":"963ee1be5ef0","files":["README.md"],"part_count":1,"was_deep":false},"widened":false,"resolved_threads":[],"letter_seed":"bac4daaddd8f4fdef39fb251afcd122dd6856b9b2f925fcf96e7c3d5e7d0ff10","resumed_after":0}');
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
INSERT INTO "task_events" VALUES(1,'{HOME}/Code/project/.git',1,1798706628.2607491,'created','open','Add a file');
INSERT INTO "task_events" VALUES(2,'{HOME}/Code/project/.git',NULL,1798706629.3385685,'daemon-started',NULL,'worker hand, 4 at once · council first, second · no check · into main · up to $25.00 a task');
INSERT INTO "task_events" VALUES(3,'{HOME}/Code/project/.git',1,1798706629.3867507,'claimed','working','hand-1 has it.');
INSERT INTO "task_events" VALUES(4,'{HOME}/Code/project/.git',1,1798706629.5428343,'handed-off','in-review','The commit is 3d72261a5b.');
INSERT INTO "task_events" VALUES(5,'{HOME}/Code/project/.git',1,1798706629.6863761,'approved','merging','The council approved 3d72261a5b.');
INSERT INTO "task_events" VALUES(6,'{HOME}/Code/project/.git',1,1798706629.7430177,'merged','done','3d72261a5b is merged as a6a90d8f2a.');
INSERT INTO "task_events" VALUES(7,'{HOME}/Code/project/.git',NULL,1798706629.7605851,'daemon-ended',NULL,'idle');
INSERT INTO "task_events" VALUES(8,'{HOME}/Code/project/.git',2,1798706629.7925813,'created','open','Add another');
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
INSERT INTO "tasks" VALUES('{HOME}/Code/project/.git',1,'done',NULL,0,NULL,'{"project":"{HOME}/Code/project/.git","id":1,"title":"Add a file","body":"echo 1 > one.txt","created_by":"test","created_at":"2026-12-31T08:43:48Z","updated_at":"2026-12-31T08:43:49Z","labels":[],"priority":0,"depends_on":[],"review_pr":null,"status":"done","reason":null,"awaits":null,"blocked_by":null,"request":null,"resume_as":"open","rework_round":0,"setbacks":0,"retry_at":0.0,"moves":0,"check":null,"check_is_masked":false,"check_network":false,"check_output":null,"needs_approval":false,"max_rework":7,"spent":{"input_tokens":2266,"output_tokens":40,"cost_usd":0.0,"tokens_missing":true,"cost_missing":true},"uncounted":null,"agent":"hand-1","authors":{"hand":"command"},"turn":2,"feedback":"","disputable":false,"summary":"The program exited with status 0.","conversation":[],"heard_reviews":[],"draft":null,"left_out":null,"claim_id":null,"branch":"quorum/task-1-d8f347","pr":null,"base":"9848f6b16a7f89152442e37b57358b019261c94a","head":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","onto":null,"kept":null,"pushed":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","checked":null,"checked_merge":"7d04e912a5e72f3dd6218d6293b62814d3b93283","approved":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","released":null,"merge_commit":"a6a90d8f2a355d2da9fc6c351c279880735622fe","notes":[],"runs":[{"run_id":"ba74d51bd963","commit":"3d72261a5b285eb986d6b70c9d4bbd7c56ef1b86","verdict":"approve"}]}',NULL,2266,40,0.0,1,1);
INSERT INTO "tasks" VALUES('{HOME}/Code/project/.git',2,'open',NULL,0,NULL,'{"project":"{HOME}/Code/project/.git","id":2,"title":"Add another","body":"echo 2 > two.txt","created_by":"test","created_at":"2026-12-31T08:43:49Z","updated_at":"2026-12-31T08:43:49Z","labels":[],"priority":0,"depends_on":[1],"review_pr":null,"status":"open","reason":null,"awaits":null,"blocked_by":null,"request":null,"resume_as":"open","rework_round":0,"setbacks":0,"retry_at":0.0,"moves":0,"check":null,"check_is_masked":false,"check_network":false,"check_output":null,"needs_approval":false,"max_rework":7,"spent":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"tokens_missing":false,"cost_missing":false},"uncounted":null,"agent":null,"authors":{},"turn":1,"feedback":"","disputable":false,"summary":"","conversation":[],"heard_reviews":[],"draft":null,"left_out":null,"claim_id":null,"branch":null,"pr":null,"base":null,"head":null,"onto":null,"kept":null,"pushed":null,"checked":null,"checked_merge":null,"approved":null,"released":null,"merge_commit":null,"notes":[],"runs":[]}',NULL,0,0,0.0,0,0);
CREATE INDEX runs_by_age ON runs (created_at);
CREATE INDEX runs_by_branch ON runs (project, branch, created_at);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX calls_by_key ON calls ("key");
CREATE INDEX calls_by_run ON calls (run_id);
CREATE INDEX decisions_by_run ON decisions (run_id);
CREATE INDEX decisions_by_path ON decisions (project, path);
CREATE INDEX clashes_by_status ON clashes (project, status);
CREATE INDEX memories_by_digest ON memories (project, digest);
CREATE INDEX tasks_by_request ON tasks (project, request);
CREATE INDEX tasks_in_order ON tasks (project, status, blocked_by, rank, id);
CREATE INDEX task_events_by_project ON task_events (project, id);
CREATE INDEX task_events_by_task ON task_events (project, task_id, id);
CREATE INDEX messages_by_project ON messages (project, id);
CREATE INDEX claims_by_state ON claims (project, state);
CREATE UNIQUE INDEX clashes_by_number ON clashes (project, number);
CREATE UNIQUE INDEX rulings_by_number ON rulings (project, number);
CREATE UNIQUE INDEX memories_by_number ON memories (project, number);
CREATE UNIQUE INDEX plan_events_by_number ON plan_events (project, number);
CREATE INDEX plan_events_by_kind ON plan_events (project, kind);
CREATE INDEX tasks_by_wait ON tasks (project, awaits);
CREATE INDEX record_by_project ON record (project);
CREATE INDEX record_terms_by_run ON record_terms (run_id);
PRAGMA writable_schema=OFF;
COMMIT;
