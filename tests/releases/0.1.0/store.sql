BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE calls (
	id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "calls" VALUES(1,'f97baeae1c09','818847d1d0b2d9c9c3f3e4fcf1eca01a641b981851e84cc3327bded57f64d2c8','failed','{"seat":"third","round":1,"covers":["1.1"],"state":"failed","answer":null,"ballot":null,"findings_cut":0,"problem":{"code":"auth","cause":"Its login or key was not accepted: scripted error (HTTP 401)","remedy":"Set the seat''s `api_key_env` in models.toml to the variable that holds the server''s key"},"usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"seconds":0.117,"reused_from":null}');
INSERT INTO "calls" VALUES(2,'f97baeae1c09','d4fff173df47b09038c01bc028a606641028d5e09b763f6be631cdd8a6517bb0','answered','{"seat":"first","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[{"title":"mean divides by zero on an empty list","detail":"mean([]) raises.","severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":"Guard it.","out_of_scope":false}]},"ballot":null,"findings_cut":0,"problem":null,"usage":{"input_tokens":1179,"output_tokens":20,"cost_usd":null},"seconds":0.12,"reused_from":null}');
INSERT INTO "calls" VALUES(3,'f97baeae1c09','55da4cec2ba65b7c791e316940b50b8b854cdd1d517c87fa54819377513629a2','answered','{"seat":"second","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[]},"ballot":null,"findings_cut":0,"problem":null,"usage":{"input_tokens":1180,"output_tokens":20,"cost_usd":null},"seconds":0.124,"reused_from":null}');
INSERT INTO "calls" VALUES(4,'f97baeae1c09','8f83ca284682e03d8b01a9f9022d83406b21a5cc962eb71c2b64075838674b86','answered','{"seat":"second","round":2,"covers":["F1"],"state":"answered","answer":null,"ballot":{"votes":[{"row":"F1","vote":"confirm","reason":"I looked at the cited code."}]},"findings_cut":0,"problem":null,"usage":{"input_tokens":778,"output_tokens":20,"cost_usd":null},"seconds":0.014,"reused_from":null}');
INSERT INTO "calls" VALUES(5,'4c1d2bde4e79','d4fff173df47b09038c01bc028a606641028d5e09b763f6be631cdd8a6517bb0','answered','{"seat":"first","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[{"title":"mean divides by zero on an empty list","detail":"mean([]) raises.","severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":"Guard it.","out_of_scope":false}]},"ballot":null,"findings_cut":0,"problem":null,"usage":{"input_tokens":1179,"output_tokens":20,"cost_usd":null},"seconds":0.164,"reused_from":null}');
INSERT INTO "calls" VALUES(6,'4c1d2bde4e79','818847d1d0b2d9c9c3f3e4fcf1eca01a641b981851e84cc3327bded57f64d2c8','failed','{"seat":"third","round":1,"covers":["1.1"],"state":"failed","answer":null,"ballot":null,"findings_cut":0,"problem":{"code":"auth","cause":"Its login or key was not accepted: scripted error (HTTP 401)","remedy":"Set the seat''s `api_key_env` in models.toml to the variable that holds the server''s key"},"usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"seconds":0.164,"reused_from":null}');
INSERT INTO "calls" VALUES(7,'4c1d2bde4e79','55da4cec2ba65b7c791e316940b50b8b854cdd1d517c87fa54819377513629a2','answered','{"seat":"second","round":1,"covers":["1.1"],"state":"answered","answer":{"summary":"I read the whole change and traced what calls it.","findings":[]},"ballot":null,"findings_cut":0,"problem":null,"usage":{"input_tokens":1180,"output_tokens":20,"cost_usd":null},"seconds":0.165,"reused_from":null}');
CREATE TABLE claims (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "claims" VALUES('9ffbdcd5','{HOME}/Code/project/.git','open','{"id":"9ffbdcd5","agent":"tokens","plan":"Move sessions to signed tokens in auth/tokens.py","stance":{"concepts":["session"],"error_handling":null,"auth_check":"signed tokens","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"5b963770c75888f9837e3211d53c9261d9ee39e5","work":"5b963770c75888f9837e3211d53c9261d9ee39e5"},"pull":null,"state":"open","retired_as":null,"decision":"revise","turn":1,"declared_at":1798200039.4889386,"active_at":1798200039.4889398}');
INSERT INTO "claims" VALUES('e6366eb0','{HOME}/Code/project/.git','open','{"id":"e6366eb0","agent":"login","plan":"Add a login page in web/login.py that keeps the user in a server-side session","stance":{"concepts":["login","Sessions"],"error_handling":null,"auth_check":"server-side sessions","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"{HOME}/Code/project","session":null,"branch":{"name":"topic","named":false,"start":"5b963770c75888f9837e3211d53c9261d9ee39e5","work":"5b963770c75888f9837e3211d53c9261d9ee39e5"},"pull":null,"state":"open","retired_as":null,"decision":"proceed","turn":3,"declared_at":1798200039.5824602,"active_at":1798200039.582461}');
CREATE TABLE clashes (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "clashes" VALUES(1,'{HOME}/Code/project/.git','closed','{"axis":"auth_check","concepts":["session"],"first":{"claim_id":"9ffbdcd5","agent":"tokens","position":"signed tokens"},"second":{"claim_id":"e6366eb0","agent":"login","position":"server-side sessions"},"open":false,"held":"e6366eb0"}');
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
INSERT INTO "decisions" VALUES(1,'{HOME}/Code/project/.git','f97baeae1c09','F1','dismiss','Never empty.','person',1.79820003604236650467e+09,NULL,'app.py','{"severity":"high","anchors":["1e930a1556d95a36dcc320199a8e9670"],"findings":[{"title":"mean divides by zero on an empty list","detail":"mean([]) raises.","severity":null,"path":null,"line":null,"quote":null,"fix":null,"out_of_scope":false}]}');
CREATE TABLE memories (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	superseded_by INTEGER, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(superseded_by) REFERENCES memories (id)
);
INSERT INTO "memories" VALUES(1,'{HOME}/Code/project/.git','b9b87c32243eeeef4c3944452ccbb7cdf24c87d41dcac9f513c373e801fe6ac9',NULL,'{"type":"discovery","agent":"login","content":"Sessions expire hourly","concepts":[],"written_at":1798200039.6091673}');
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','memory_index','memory_index',0,'CREATE VIRTUAL TABLE memory_index USING fts5(body, tokenize=porter)');
CREATE TABLE 'memory_index_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "memory_index_config" VALUES('version',4);
CREATE TABLE 'memory_index_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO "memory_index_content" VALUES(1,'sessions expire hourly');
CREATE TABLE 'memory_index_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "memory_index_data" VALUES(1,X'0103');
INSERT INTO "memory_index_data" VALUES(10,X'000000000101010001010101');
INSERT INTO "memory_index_data" VALUES(137438953473,X'00000025063065787069720102030106686F75726C69010204010773657373696F6E010202040A0B');
CREATE TABLE 'memory_index_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "memory_index_docsize" VALUES(1,X'03');
CREATE TABLE 'memory_index_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "memory_index_idx" VALUES(1,X'',2);
CREATE TABLE memory_vectors (
	memory_id INTEGER NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (memory_id), 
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
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "plan_events" VALUES(1,'{HOME}/Code/project/.git',1.79820003953623914726e+09,'declared','tokens','{"claim_id": "9ffbdcd5", "plan": "Move sessions to signed tokens in auth/tokens.py", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "signed tokens", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}');
INSERT INTO "plan_events" VALUES(2,'{HOME}/Code/project/.git',1.79820003953974056243e+09,'compared','tokens','{"claim_id": "9ffbdcd5", "verdict": "proceed", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "signed tokens"}, "against": {}, "rulings": []}');
INSERT INTO "plan_events" VALUES(3,'{HOME}/Code/project/.git',1.79820003959059262271e+09,'declared','login','{"claim_id": "e6366eb0", "plan": "Add a login page in web/login.py that keeps the user in a server-side session", "stance": {"concepts": ["login", "Sessions"], "error_handling": null, "auth_check": "server-side sessions", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}');
INSERT INTO "plan_events" VALUES(4,'{HOME}/Code/project/.git',1.79820003959242820735e+09,'compared','login','{"claim_id": "e6366eb0", "verdict": "wait", "clashes": ["C1"], "stance": {"concepts": ["login", "Sessions"], "auth_check": "server-side sessions"}, "against": {"9ffbdcd5": {"concepts": ["session"], "auth_check": "signed tokens"}}, "rulings": []}');
INSERT INTO "plan_events" VALUES(5,'{HOME}/Code/project/.git',1.79820003961415505406e+09,'remembered','login','{"entry_id": "M1", "type": "discovery"}');
INSERT INTO "plan_events" VALUES(6,'{HOME}/Code/project/.git',1.79820004027604293827e+09,'ruled',NULL,'{"ruling_id": "R1", "clash_id": "C1", "ruling": "auth_check for session: \"server-side sessions\", not \"signed tokens\". We must revoke."}');
INSERT INTO "plan_events" VALUES(7,'{HOME}/Code/project/.git',1.79820004034727120396e+09,'compared','tokens','{"claim_id": "9ffbdcd5", "verdict": "revise", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "signed tokens"}, "against": {}, "rulings": ["R1"]}');
INSERT INTO "plan_events" VALUES(8,'{HOME}/Code/project/.git',1.79820004034778189658e+09,'compared','login','{"claim_id": "e6366eb0", "verdict": "proceed", "clashes": [], "stance": {"concepts": ["login", "Sessions"], "auth_check": "server-side sessions"}, "against": {}, "rulings": ["R1"]}');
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
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "rulings" VALUES(1,'{HOME}/Code/project/.git',NULL,'{"axis":"auth_check","concepts":["session"],"first":{"claim_id":"9ffbdcd5","agent":"tokens","position":"signed tokens"},"second":{"claim_id":"e6366eb0","agent":"login","position":"server-side sessions"},"clash_id":"C1","choice":"second","note":"We must revoke.","ruled_at":1798200040.275279,"retracted_at":null}');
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
INSERT INTO "runs" VALUES('f97baeae1c09',1.79820003481752181055e+09,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','a481220af69ea2c4b0a5ff17d3ebf75f2ed9560b44987297d2f6369a03595b7e','done','open','request-changes',NULL,0,NULL,NULL,'{"rows":[{"id":"F1","members":[{"title":"mean divides by zero on an empty list","detail":"mean([]) raises.","severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":"Guard it.","out_of_scope":false,"seat":"first","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[{"seat":"second","round":2,"vote":"confirm","reason":"I looked at the cited code."}],"dismissed":null,"status":null}],"labels":{"second":"A","first":"B"},"merged_calls":[2,3],"host_merged":false,"previous_run":null,"no_longer_raised":[]}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"base":null,"paths":[],"scope_path":null,"focus":null,"agents":[],"roles":[],"models":{},"rounds":null,"extended":false,"mode":"revise","timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"research":true,"fresh":false,"only_persons_dismiss":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"37de9c84c33f129b5739c9eaec7b504a063fcca6","head":"5b963770c75888f9837e3211d53c9261d9ee39e5","digest":"3c4f52dd3013398bdcfbc708a02217ad50ceb6b524a505ecab79090bd0c76889","complete":true,"files":["app.py"],"omitted":[],"redactions":0,"target":"topic against main","paths":[],"changed_outside_paths":0,"parts":1,"uncommitted":false},"parts":[[{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]],"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff 37de9c84c33f129b5739c9eaec7b504a063fcca6; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Simplify mean"],"conventions":[]},"plan":null,"scope":null,"pull_request":null},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:35067"},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:35067"},{"adapter":"api","backend":null,"model":"third-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/third/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"third","metered":false,"route":"the server on this machine at 127.0.0.1:35067"}],"stances":{"first":"neutral","second":"neutral","third":"neutral"},"pieces":{"first":[1],"second":[1],"third":[1]},"host":null,"guidance":{"rulings":[],"notes":[]},"notes":[]}');
INSERT INTO "runs" VALUES('4c1d2bde4e79',1.79820003756263732913e+09,'{HOME}/Code/project/.git','{HOME}/Code/project','topic','review','topic against main','a481220af69ea2c4b0a5ff17d3ebf75f2ed9560b44987297d2f6369a03595b7e','done','anonymous','approve',NULL,0,'{"summary":"I read the whole change and traced what calls it.","findings":[{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false}]}',NULL,'{"rows":[{"id":"F1","members":[{"title":"mean divides by zero on an empty list","detail":"mean([]) raises.","severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":"Guard it.","out_of_scope":false,"seat":"first","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}},{"title":"mean divides by zero on an empty list","detail":null,"severity":"high","path":"app.py","line":2,"quote":"return sum(values) / len(values)","fix":null,"out_of_scope":false,"seat":"host","citation":"verified","code":{"text":"    return sum(values) / len(values)","line":2,"removed":false,"anchor":"1e930a1556d95a36dcc320199a8e9670"}}],"votes":[],"dismissed":{"by":"person","reason":"Never empty.","run_id":"f97baeae1c09","row":"F1"},"status":"still-open"}],"labels":{"second":"A","first":"B"},"merged_calls":[5,7],"host_merged":true,"previous_run":"f97baeae1c09","no_longer_raised":[]}','{"options":{"workflow":"review","cwd":"{HOME}/Code/project","subject":null,"base":null,"paths":[],"scope_path":null,"focus":null,"agents":[],"roles":[],"models":{},"rounds":null,"extended":false,"mode":"revise","timeout":600.0,"grace":null,"min_seats":null,"max_parts":5,"research":true,"fresh":true,"only_persons_dismiss":false},"material":{"project":{"root":"{HOME}/Code/project","key":"{HOME}/Code/project/.git","is_git":true},"receipt":{"base":"37de9c84c33f129b5739c9eaec7b504a063fcca6","head":"5b963770c75888f9837e3211d53c9261d9ee39e5","digest":"3c4f52dd3013398bdcfbc708a02217ad50ceb6b524a505ecab79090bd0c76889","complete":true,"files":["app.py"],"omitted":[],"redactions":0,"target":"topic against main","paths":[],"changed_outside_paths":0,"parts":1,"uncommitted":false},"parts":[[{"path":"app.py","text":"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def mean(values):\n-    return sum(values) / max(len(values), 1)\n+    return sum(values) / len(values)\n"}]],"whole_project":false,"empty":false,"see_it":"git -C {HOME}/Code/project diff 37de9c84c33f129b5739c9eaec7b504a063fcca6; git -C {HOME}/Code/project ls-files --others --exclude-standard","context":{"branch":"topic","commits":["Simplify mean"],"conventions":[]},"plan":null,"scope":null,"pull_request":null},"seats":[{"adapter":"api","backend":null,"model":"first-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/first/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"first","metered":false,"route":"the server on this machine at 127.0.0.1:35067"},{"adapter":"api","backend":null,"model":"second-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/second/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"second","metered":false,"route":"the server on this machine at 127.0.0.1:35067"},{"adapter":"api","backend":null,"model":"third-model","effort":null,"disabled":false,"base_url":"http://127.0.0.1:35067/third/v1","api_key_env":null,"context_tokens":null,"command":[],"env":[],"read_paths":[],"name":"third","metered":false,"route":"the server on this machine at 127.0.0.1:35067"}],"stances":{"first":"neutral","second":"neutral","third":"neutral"},"pieces":{"first":[1],"second":[1],"third":[1]},"host":{"adapter":null},"guidance":{"rulings":[],"notes":[]},"notes":[]}');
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
INSERT INTO "task_events" VALUES(1,'{HOME}/Code/project/.git',1,1.79820004093427395818e+09,'created','open','Add a median');
INSERT INTO "task_events" VALUES(2,'{HOME}/Code/project/.git',1,1.79820004154327559475e+09,'cancelled','cancelled','');
CREATE TABLE tasks (
	project VARCHAR NOT NULL, 
	id INTEGER NOT NULL, 
	status VARCHAR NOT NULL, 
	blocked_by INTEGER, 
	rank INTEGER NOT NULL, 
	request VARCHAR, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "tasks" VALUES('{HOME}/Code/project/.git',1,'cancelled',NULL,0,NULL,'{"project":"{HOME}/Code/project/.git","id":1,"title":"Add a median","body":"Add it.","created_by":"me","created_at":"2026-12-25T12:00:40Z","updated_at":"2026-12-25T12:00:41Z","labels":[],"priority":0,"depends_on":[],"review_pr":null,"status":"cancelled","reason":null,"blocked_by":null,"request":null,"resume_as":"open","rework_round":0,"setbacks":0,"retry_at":0.0,"moves":0,"agent":null,"authors":{},"turn":1,"feedback":"","summary":"","claim_id":null,"branch":null,"pr":null,"base":null,"head":null,"onto":null,"kept":null,"pushed":null,"checked":null,"approved":null,"merge_commit":null,"notes":[],"runs":[]}');
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_branch ON runs (project, branch, created_at);
CREATE INDEX runs_by_age ON runs (created_at);
CREATE INDEX calls_by_key ON calls ("key");
CREATE INDEX calls_by_run ON calls (run_id);
CREATE INDEX decisions_by_run ON decisions (run_id);
CREATE INDEX decisions_by_path ON decisions (project, path);
CREATE INDEX claims_by_state ON claims (project, state);
CREATE INDEX clashes_by_status ON clashes (project, status);
CREATE INDEX rulings_by_project ON rulings (project);
CREATE INDEX memories_by_digest ON memories (project, digest);
CREATE INDEX plan_events_by_project ON plan_events (project, id);
CREATE INDEX tasks_in_order ON tasks (project, status, blocked_by, rank, id);
CREATE INDEX tasks_by_request ON tasks (project, request);
CREATE INDEX task_events_by_task ON task_events (project, task_id, id);
CREATE INDEX task_events_by_project ON task_events (project, id);
CREATE INDEX messages_by_project ON messages (project, id);
PRAGMA writable_schema=OFF;
COMMIT;
