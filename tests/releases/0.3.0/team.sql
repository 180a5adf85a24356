BEGIN TRANSACTION;
CREATE TABLE allowances (
	name VARCHAR NOT NULL, 
	used INTEGER NOT NULL, 
	ends_at FLOAT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "allowances" VALUES('key 104e7a11fd45497f',3,1798706687.721612);
INSERT INTO "allowances" VALUES('key 8ff2258ca46ae0ba',7,1798706687.7492831);
CREATE TABLE api_keys (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	organisation_id VARCHAR NOT NULL, 
	person_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	ends_with VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	expires_at FLOAT, 
	last_used_at FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	FOREIGN KEY(person_id) REFERENCES people (id), 
	UNIQUE (digest)
);
INSERT INTO "api_keys" VALUES('104e7a11fd45497f','0ac3c454e20ff497ce4fdf25c097645889ab73fea94fa9da49acc27ff976fcac','eb5461f9f2703986','eaf0028e51d4228f','Tests','cccd',1798706627.6962473,NULL,1798706627.7124195);
INSERT INTO "api_keys" VALUES('8ff2258ca46ae0ba','52a810eb4abc066b6bde14828a77626357e3a3697cb6f6055fd3a44b094aa36f','eb5461f9f2703986','e5a817d952df8bc8','Tests','9aec',1798706627.7063732,NULL,1798706627.7455158);
CREATE TABLE boards (
	id VARCHAR NOT NULL, 
	organisation_id VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	UNIQUE (organisation_id, repository)
);
INSERT INTO "boards" VALUES('f4ca8979b17dd989','eb5461f9f2703986','acme/shop',1798706627.7257538);
CREATE TABLE claims (
	project VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, id)
);
INSERT INTO "claims" VALUES('f4ca8979b17dd989','6285a490a904ba2c','retired','{"agent":"a","owner":"admin@acme.example.com","id":"6285a490a904ba2c","plan":"Move sessions to signed tokens in auth/tokens.py","stance":{"concepts":["session"],"error_handling":null,"auth_check":"signed tokens","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"","session":null,"branch":null,"pull":null,"pull_problem":null,"state":"retired","retired_as":"withdrawn","decision":"proceed","turn":1,"compared_in":2,"judging":null,"waiters":[],"merged_despite":[],"declared_at":1798706627.7343295,"active_at":1798706627.795065,"keywords":"auth py session signed token","files":["auth/tokens.py"]}');
INSERT INTO "claims" VALUES('f4ca8979b17dd989','5706c37e5df382ba','retired','{"agent":"b","owner":"member@acme.example.com","id":"5706c37e5df382ba","plan":"Add a login page in web/login.py that keeps the user in a server-side session","stance":{"concepts":["login","Sessions"],"error_handling":null,"auth_check":"server-side sessions","data_access":null,"api_shape":null},"stance_from":"caller","task_ref":null,"worktree":"","session":null,"branch":null,"pull":null,"pull_problem":null,"state":"retired","retired_as":"withdrawn","decision":"revise","turn":3,"compared_in":6,"judging":null,"waiters":[],"merged_despite":[],"declared_at":1798706627.7543201,"active_at":1798706627.7522917,"keywords":"keep login page py server session side user web","files":["web/login.py"]}');
CREATE TABLE clashes (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "clashes" VALUES(1,'f4ca8979b17dd989','closed','{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":"admin@acme.example.com","claim_id":"6285a490a904ba2c","position":"signed tokens","digest":"280d100f3aedf8ba99e2a6c06cc4b794","stance":{}},"second":{"agent":"b","owner":"member@acme.example.com","claim_id":"5706c37e5df382ba","position":"server-side sessions","digest":"b9a201e26f9ec36b34146108cda357bb","stance":{}},"reason":null,"open":false,"held":"5706c37e5df382ba","ended":"This is set aside, since the plan of b (member@acme.example.com) must be revised under R1. It comes back if the revised plan still differs."}',1);
CREATE TABLE connections (
	organisation_id VARCHAR NOT NULL, 
	service VARCHAR NOT NULL, 
	token VARCHAR NOT NULL, 
	account VARCHAR NOT NULL, 
	webhook_secret VARCHAR, 
	webhook_at FLOAT, 
	tasks_source VARCHAR, 
	tasks_title VARCHAR, 
	decisions_source VARCHAR, 
	decisions_title VARCHAR, 
	used_at FLOAT NOT NULL, 
	paused_until FLOAT NOT NULL, 
	poll_at FLOAT NOT NULL, 
	polled_at FLOAT, 
	poll_failed BOOLEAN NOT NULL, 
	last_error VARCHAR, 
	last_error_at FLOAT, former_sources JSON, 
	PRIMARY KEY (organisation_id, service), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id)
);
CREATE TABLE domains (
	organisation_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	challenge VARCHAR NOT NULL, 
	proved_at FLOAT, 
	PRIMARY KEY (organisation_id, name), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id)
);
CREATE TABLE form_replies (
	digest VARCHAR NOT NULL, 
	reply BLOB, 
	expires_at FLOAT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE former_task_names (
	organisation_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	until FLOAT NOT NULL, 
	PRIMARY KEY (organisation_id, "key", task_id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id)
);
CREATE TABLE invites (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	organisation_id VARCHAR NOT NULL, 
	created_by VARCHAR NOT NULL, 
	email VARCHAR, 
	role VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	expires_at FLOAT NOT NULL, ended VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(created_by) REFERENCES people (id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	UNIQUE (digest)
);
CREATE TABLE judgements (
	project VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (project, "key")
);
CREATE TABLE members (
	organisation_id VARCHAR NOT NULL, 
	person_id VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	joined_at FLOAT NOT NULL, 
	removed_at FLOAT, is_unconfirmed BOOLEAN, 
	PRIMARY KEY (organisation_id, person_id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	FOREIGN KEY(person_id) REFERENCES people (id)
);
INSERT INTO "members" VALUES('eb5461f9f2703986','eaf0028e51d4228f','admin',1798706627.6911631,NULL,NULL);
INSERT INTO "members" VALUES('eb5461f9f2703986','e5a817d952df8bc8','member',1798706627.7042744,NULL,NULL);
CREATE TABLE memories (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	superseded_by INTEGER, 
	record TEXT NOT NULL, 
	number INTEGER, 
	PRIMARY KEY (id), 
	FOREIGN KEY(superseded_by) REFERENCES memories (id)
);
INSERT INTO "memories" VALUES(1,'f4ca8979b17dd989','6b935e41b96265eccf9b504b3503a9f86e990b627d4259c2c3fe36eeb7ce09ff',NULL,'{"type":"handoff","agent":"a","owner":"admin@acme.example.com","content":"Changed: Tokens\nUntouched: Logout\nAssumptions: One key\nPlan: Move sessions to signed tokens in auth/tokens.py","concepts":["session"],"written_at":1798706627.79539}',1);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','memory_index','memory_index',0,'CREATE VIRTUAL TABLE memory_index USING fts5(body, tokenize=porter)');
CREATE TABLE 'memory_index_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "memory_index_config" VALUES('version',4);
CREATE TABLE 'memory_index_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO "memory_index_content" VALUES(1,'changed tokens untouched logout assumptions one key plan move sessions to signed tokens in auth tokens py session');
CREATE TABLE 'memory_index_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "memory_index_data" VALUES(1,X'0112');
INSERT INTO "memory_index_data" VALUES(10,X'000000000101010001010101');
INSERT INTO "memory_index_data" VALUES(137438953473,X'0000008D0830617373756D7074010206020375746801021001056368616E670102020102696E01020F01036B656901020801066C6F676F757401020501046D6F766501020A01026F6E0102070104706C616E010209020179010212010773657373696F6E01040B0A020369676E01020D0102746F01020C03036B656E0106030D050107756E746F756368010204040C080A07080B090709060D08070A');
CREATE TABLE 'memory_index_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "memory_index_docsize" VALUES(1,X'12');
CREATE TABLE 'memory_index_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "memory_index_idx" VALUES(1,X'',2);
CREATE TABLE memory_vectors (
	project VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	memory_id INTEGER NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (project, model, memory_id), 
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
CREATE TABLE organisations (
	id VARCHAR NOT NULL, 
	slug VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (slug)
);
INSERT INTO "organisations" VALUES('eb5461f9f2703986','acme','acme',1798706627.6893697);
CREATE TABLE outbox (
	id VARCHAR NOT NULL, 
	organisation_id VARCHAR NOT NULL, 
	board_id VARCHAR NOT NULL, 
	service VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	event INTEGER NOT NULL, 
	summary VARCHAR NOT NULL, 
	record VARCHAR NOT NULL, 
	created_at FLOAT NOT NULL, 
	due_at FLOAT NOT NULL, 
	leased_until FLOAT NOT NULL, 
	attempts INTEGER NOT NULL, 
	error VARCHAR, is_plans_error BOOLEAN, 
	PRIMARY KEY (id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	FOREIGN KEY(board_id) REFERENCES boards (id)
);
CREATE TABLE people (
	id VARCHAR NOT NULL, 
	email VARCHAR NOT NULL, 
	github_id VARCHAR, 
	created_at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (email), 
	UNIQUE (github_id)
);
INSERT INTO "people" VALUES('eaf0028e51d4228f','admin@acme.example.com',NULL,1798706627.6838446);
INSERT INTO "people" VALUES('e5a817d952df8bc8','member@acme.example.com',NULL,1798706627.7032888);
CREATE TABLE plan_events (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	at FLOAT NOT NULL, 
	kind VARCHAR NOT NULL, 
	agent VARCHAR, 
	record TEXT NOT NULL, 
	number INTEGER, 
	owner VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "plan_events" VALUES(1,'f4ca8979b17dd989',1798706627.7335081,'declared','a','{"claim_id": "6285a490a904ba2c", "plan": "Move sessions to signed tokens in auth/tokens.py", "stance": {"concepts": ["session"], "error_handling": null, "auth_check": "signed tokens", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',1,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(2,'f4ca8979b17dd989',1798706627.736337,'compared','a','{"claim_id": "6285a490a904ba2c", "verdict": "proceed", "clashes": [], "stance": {"concepts": ["session"], "auth_check": "signed tokens"}, "against": {}, "rulings": []}',2,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(3,'f4ca8979b17dd989',1798706627.7541292,'declared','b','{"claim_id": "5706c37e5df382ba", "plan": "Add a login page in web/login.py that keeps the user in a server-side session", "stance": {"concepts": ["login", "Sessions"], "error_handling": null, "auth_check": "server-side sessions", "data_access": null, "api_shape": null}, "stance_from": "caller", "task_ref": null}',3,'member@acme.example.com');
INSERT INTO "plan_events" VALUES(4,'f4ca8979b17dd989',1798706627.756913,'compared','b','{"claim_id": "5706c37e5df382ba", "verdict": "wait", "clashes": ["C1"], "stance": {"concepts": ["login", "Sessions"], "auth_check": "server-side sessions"}, "against": {"6285a490a904ba2c": {"concepts": ["session"], "auth_check": "signed tokens"}}, "rulings": []}',4,'member@acme.example.com');
INSERT INTO "plan_events" VALUES(5,'f4ca8979b17dd989',1798706627.7753291,'ruled',NULL,'{"ruling_id": "R1", "clash_id": "C1", "ruling": "auth_check for session: \"signed tokens\", not \"server-side sessions\". No store."}',5,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(6,'f4ca8979b17dd989',1798706627.7767274,'compared','b','{"claim_id": "5706c37e5df382ba", "verdict": "revise", "clashes": [], "stance": {"concepts": ["login", "Sessions"], "auth_check": "server-side sessions"}, "against": {"6285a490a904ba2c": {"concepts": ["session"], "auth_check": "signed tokens"}}, "rulings": ["R1"]}',6,'member@acme.example.com');
INSERT INTO "plan_events" VALUES(7,'f4ca8979b17dd989',1798706627.7979248,'remembered','a','{"entry_id": "M1", "type": "handoff"}',7,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(8,'f4ca8979b17dd989',1798706627.7994065,'handed_off','a','{"claim_id": "6285a490a904ba2c", "entry_id": "M1"}',8,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(9,'f4ca8979b17dd989',1798706627.8136663,'withdrawn','a','{"claim_id": "6285a490a904ba2c", "note": "Done elsewhere."}',9,'admin@acme.example.com');
INSERT INTO "plan_events" VALUES(10,'f4ca8979b17dd989',1798706627.8219233,'withdrawn','b','{"claim_id": "5706c37e5df382ba", "note": "It lost."}',10,'member@acme.example.com');
CREATE TABLE repository_links (
	board_id VARCHAR NOT NULL, 
	github_id VARCHAR NOT NULL, 
	read_until FLOAT NOT NULL, 
	PRIMARY KEY (board_id), 
	FOREIGN KEY(board_id) REFERENCES boards (id)
);
CREATE TABLE rulings (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	retracted_at FLOAT, 
	record TEXT NOT NULL, 
	number INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "rulings" VALUES(1,'f4ca8979b17dd989',NULL,'{"axis":"auth_check","concepts":["session"],"first":{"agent":"a","owner":"admin@acme.example.com","claim_id":"6285a490a904ba2c","position":"signed tokens","digest":"280d100f3aedf8ba99e2a6c06cc4b794","stance":{}},"second":{"agent":"b","owner":"member@acme.example.com","claim_id":"5706c37e5df382ba","position":"server-side sessions","digest":"b9a201e26f9ec36b34146108cda357bb","stance":{}},"reason":null,"clash_id":"C1","choice":"first","note":"No store.","owner":"admin@acme.example.com","ruled_at":1798706627.772721,"retracted_at":null}',1);
CREATE TABLE server_facts (
	name VARCHAR NOT NULL, 
	value VARCHAR NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "server_facts" VALUES('url','http://127.0.0.1:45923');
CREATE TABLE "sessions" (
	digest VARCHAR NOT NULL, 
	person_id VARCHAR NOT NULL, 
	organisation_id VARCHAR, 
	expires_at FLOAT NOT NULL, 
	invited_to JSON, 
	PRIMARY KEY (digest), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id), 
	FOREIGN KEY(person_id) REFERENCES people (id)
);
INSERT INTO "sessions" VALUES('722995816dd341d63bf67338aa1298208ad0a998f1005c9c85ad5c738a3cede6','eaf0028e51d4228f','eb5461f9f2703986',1801298627.7012236,NULL);
INSERT INTO "sessions" VALUES('c27cddf5b75a9cd1e339acf3c511d780b5af496c93f5a1a2504e88c2fb6c6a32','e5a817d952df8bc8','eb5461f9f2703986',1801298627.7087538,NULL);
CREATE TABLE sign_in_links (
	digest VARCHAR NOT NULL, 
	email VARCHAR, 
	organisation_id VARCHAR, 
	expires_at FLOAT NOT NULL, 
	PRIMARY KEY (digest), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id)
);
INSERT INTO "sign_in_links" VALUES('e78fa15f1f5784bacdd25f1d57edbbdb3537a0b627233d60d41e3eecffba10c5',NULL,NULL,1798793027.6293571);
CREATE TABLE tasks (
	organisation_id VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	task_ref VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	is_done BOOLEAN NOT NULL, 
	assignees VARCHAR NOT NULL, 
	url VARCHAR NOT NULL, 
	position INTEGER NOT NULL, 
	ref_key VARCHAR NOT NULL, 
	title_key VARCHAR NOT NULL, 
	PRIMARY KEY (organisation_id, id), 
	FOREIGN KEY(organisation_id) REFERENCES organisations (id)
);
CREATE TABLE team_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT team_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "team_version" VALUES('0006');
CREATE INDEX claims_by_state ON claims (project, state);
CREATE UNIQUE INDEX clashes_by_number ON clashes (project, number);
CREATE INDEX clashes_by_status ON clashes (project, status);
CREATE INDEX memories_by_digest ON memories (project, digest);
CREATE UNIQUE INDEX memories_by_number ON memories (project, number);
CREATE INDEX plan_events_by_kind ON plan_events (project, kind);
CREATE UNIQUE INDEX plan_events_by_number ON plan_events (project, number);
CREATE UNIQUE INDEX rulings_by_number ON rulings (project, number);
CREATE INDEX ix_api_keys_person_id ON api_keys (person_id);
CREATE INDEX ix_domains_name ON domains (name);
CREATE INDEX ix_invites_organisation_id ON invites (organisation_id);
CREATE INDEX ix_members_person_id ON members (person_id);
CREATE INDEX ix_outbox_due_at ON outbox (due_at);
CREATE INDEX ix_outbox_organisation_id ON outbox (organisation_id);
CREATE INDEX outbox_by_subject ON outbox (board_id, subject, event);
CREATE INDEX tasks_by_ref ON tasks (organisation_id, ref_key);
CREATE INDEX tasks_by_title ON tasks (organisation_id, title_key);
CREATE INDEX ix_sessions_person_id ON sessions (person_id);
PRAGMA writable_schema=OFF;
COMMIT;
