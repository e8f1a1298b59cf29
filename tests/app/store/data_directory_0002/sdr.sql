BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE annotations (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	answer JSON NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_annotations PRIMARY KEY (study_id, reader, revision), 
	CONSTRAINT fk_annotations_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_annotations_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "annotations" VALUES('d5020043be038f0c2aea9673192c654f','reader-a',1,'fcf21ee30af15f41766328211d5faaeb','{"ranks": [null, 1, null], "none_acceptable": false, "mistakes": [], "comment": "", "seconds": 3.0}','2027-01-08 12:26:40.269083');
INSERT INTO "annotations" VALUES('d5020043be038f0c2aea9673192c654f','reader-a',2,'fcf21ee30af15f41766328211d5faaeb','{"ranks": [1, null, 2], "none_acceptable": false, "mistakes": [{"option": 0, "sentence": 0, "kind": "false_finding", "significant": true}, {"option": 1, "sentence": null, "kind": "missed_finding", "significant": false}], "comment": "Close.", "seconds": 12.0}','2027-01-08 12:26:40.284617');
INSERT INTO "annotations" VALUES('d5020043be038f0c2aea9673192c654f','admin',1,'fcf21ee30af15f41766328211d5faaeb','{"ranks": [null, 1, null], "none_acceptable": false, "mistakes": [], "comment": "", "seconds": 5.0}','2027-01-08 12:26:40.311675');
CREATE TABLE audit (
	number INTEGER NOT NULL, 
	who TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (number)
);
INSERT INTO "audit" VALUES(1,'test','added user','admin','2027-01-08 12:26:39.455734');
INSERT INTO "audit" VALUES(2,'test','added user','reader-a','2027-01-08 12:26:40.019155');
INSERT INTO "audit" VALUES(3,'admin','imported','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.064697');
INSERT INTO "audit" VALUES(4,'admin','imported','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.097436');
INSERT INTO "audit" VALUES(5,'admin','imported','d5432039540842ec6b74027a41e33fe8','2027-01-08 12:26:40.119756');
INSERT INTO "audit" VALUES(6,'admin','overrode','d5432039540842ec6b74027a41e33fe8','2027-01-08 12:26:40.138106');
INSERT INTO "audit" VALUES(7,'reader-a','drafted','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.159301');
INSERT INTO "audit" VALUES(8,'reader-a','reviewed','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.191047');
INSERT INTO "audit" VALUES(9,'reader-a','reviewed','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.203266');
INSERT INTO "audit" VALUES(10,'admin','drafted','d5432039540842ec6b74027a41e33fe8','2027-01-08 12:26:40.224287');
INSERT INTO "audit" VALUES(11,'reader-a','drafted','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.231490');
INSERT INTO "audit" VALUES(12,'reader-a','annotated','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.270490');
INSERT INTO "audit" VALUES(13,'reader-a','annotated','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.285296');
INSERT INTO "audit" VALUES(14,'admin','annotated','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.312284');
INSERT INTO "audit" VALUES(15,'admin','reviewed','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.360038');
INSERT INTO "audit" VALUES(16,'admin','withdrew','d5020043be038f0c2aea9673192c654f','2027-01-08 12:26:40.369399');
INSERT INTO "audit" VALUES(17,'admin','reviewed','d5432039540842ec6b74027a41e33fe8','2027-01-08 12:26:40.381894');
INSERT INTO "audit" VALUES(18,'admin','exported','jsonl','2027-01-08 12:26:40.437685');
CREATE TABLE edits (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	blinded BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, 
	content JSON NOT NULL, 
	CONSTRAINT pk_edits PRIMARY KEY (study_id, reader, blinded), 
	CONSTRAINT fk_edits_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "edits" VALUES('d5020043be038f0c2aea9673192c654f','reader-b',0,1,'{"findings": "Half typed"}');
INSERT INTO "edits" VALUES('d5020043be038f0c2aea9673192c654f','reader-b',1,1,'{"comment": "Half answered"}');
CREATE TABLE films (
	id TEXT NOT NULL, 
	study_id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	header JSON NOT NULL, 
	notices JSON NOT NULL, 
	search TEXT NOT NULL, 
	objection TEXT, 
	overridden_by TEXT, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_films PRIMARY KEY (id), 
	CONSTRAINT fk_films_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT uq_films_key UNIQUE ("key")
);
INSERT INTO "films" VALUES('fbc53f54d46feb2cde58c1411c50166c','d5020043be038f0c2aea9673192c654f','cfe49446a4a84fbe09369098a7b5383d7796ac31495ca26c51bca2825ae7ba41','lateral.dcm','{"patient_name": "Pr\u00fcffall^Zqone", "patient_id": "ZQ884213", "patient_id_issuer": "", "birth_date": "19510304", "sex": "F", "study_date": "20240131", "study_time": "", "study_id": "", "accession": "ACC55107", "referring_physician": "", "modality": "CR", "body_part": "", "view": "LL", "study_uid": "2.25.1", "series_uid": "2.25.21", "sop_uid": "2.25.31", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.1", "pixel_spacing": [0.2, 0.2], "coded_view": "", "series_description": "", "presentation_intent": "", "orientation": "", "age_years": 72.0}','["The header names no body part."]','prüffall^zqone zq884213 acc55107 ll lateral.dcm 20240131 2024-01-31',NULL,NULL,'2027-01-08 12:26:40.059713');
INSERT INTO "films" VALUES('77d8955137c32c6eaf14c4a9dc2f2203','d5020043be038f0c2aea9673192c654f','cff4e8c15d5dd83af27cefb3e55d0cf22ca9247ad2d3361de7b8cef21ed098c6','frontal.dcm','{"patient_name": "Pr\u00fcffall^Zqone", "patient_id": "ZQ884213", "patient_id_issuer": "", "birth_date": "19510304", "sex": "F", "study_date": "20240131", "study_time": "", "study_id": "", "accession": "ACC55107", "referring_physician": "", "modality": "CR", "body_part": "", "view": "PA", "study_uid": "2.25.1", "series_uid": "2.25.20", "sop_uid": "2.25.30", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.1", "pixel_spacing": [0.2, 0.2], "coded_view": "", "series_description": "", "presentation_intent": "", "orientation": "", "age_years": 72.0}','["The header names no body part."]','prüffall^zqone zq884213 acc55107 pa frontal.dcm 20240131 2024-01-31',NULL,NULL,'2027-01-08 12:26:40.096946');
INSERT INTO "films" VALUES('5e953d533438819111543d862f28728c','d5432039540842ec6b74027a41e33fe8','2a9ec57f261ec35a828f48b4e15c67fd608251e2290e2f145535264bca13c339','picture.png','{"patient_name": "", "patient_id": "", "patient_id_issuer": "", "birth_date": "", "sex": "", "study_date": "", "study_time": "", "study_id": "", "accession": "", "referring_physician": "", "modality": "", "body_part": "", "view": "", "study_uid": "", "series_uid": "", "sop_uid": "", "sop_class_uid": "", "pixel_spacing": null, "coded_view": "", "series_description": "", "presentation_intent": "", "orientation": "", "age_years": null}','[]','    picture.png  --','This is not a chest film.','admin','2027-01-08 12:26:40.119284');
CREATE TABLE reading_times (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	blinded BOOLEAN NOT NULL, 
	seconds FLOAT NOT NULL, 
	CONSTRAINT pk_reading_times PRIMARY KEY (study_id, reader, blinded), 
	CONSTRAINT fk_reading_times_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "reading_times" VALUES('d5020043be038f0c2aea9673192c654f','reader-b',0,40.0);
INSERT INTO "reading_times" VALUES('d5020043be038f0c2aea9673192c654f','reader-b',1,7.0);
CREATE TABLE "reviews" (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	run_id TEXT, 
	draft INTEGER, 
	draft_text TEXT NOT NULL, 
	findings TEXT NOT NULL, 
	impression TEXT NOT NULL, 
	seconds FLOAT NOT NULL, 
	created DATETIME NOT NULL, 
	withdrawn DATETIME, 
	film_id TEXT NOT NULL, 
	CONSTRAINT pk_reviews PRIMARY KEY (study_id, reader, revision), 
	CONSTRAINT fk_reviews_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_reviews_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_reviews_film_id FOREIGN KEY(film_id) REFERENCES films (id) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES('d5020043be038f0c2aea9673192c654f','reader-a',1,'cef2393997d4300e88f139e02431794d',1,'Findings: A small effusion lies at the left base.
Impression: Small left effusion.','A small effusion lies at the right base.','Small effusion.',30.0,'2027-01-08 12:26:40.189159',NULL,'77d8955137c32c6eaf14c4a9dc2f2203');
INSERT INTO "reviews" VALUES('d5020043be038f0c2aea9673192c654f','reader-a',2,'cef2393997d4300e88f139e02431794d',1,'Findings: A small effusion lies at the left base.
Impression: Small left effusion.','A small effusion lies at the right base.','Revised.',60.0,'2027-01-08 12:26:40.202715',NULL,'77d8955137c32c6eaf14c4a9dc2f2203');
INSERT INTO "reviews" VALUES('d5020043be038f0c2aea9673192c654f','admin',1,'cef2393997d4300e88f139e02431794d',1,'Findings: A small effusion lies at the left base.
Impression: Small left effusion.','A small effusion lies at the right base.','Small effusion.',30.0,'2027-01-08 12:26:40.359613','2027-01-08 12:26:40.363954','77d8955137c32c6eaf14c4a9dc2f2203');
INSERT INTO "reviews" VALUES('d5432039540842ec6b74027a41e33fe8','admin',1,NULL,NULL,'','Wrong exam.','',1.0,'2027-01-08 12:26:40.381083',NULL,'5e953d533438819111543d862f28728c');
CREATE TABLE run_events (
	number INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	events BLOB NOT NULL, 
	CONSTRAINT pk_run_events PRIMARY KEY (number), 
	CONSTRAINT fk_run_events_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_events" VALUES(1,'cef2393997d4300e88f139e02431794d',X'789CCD574B8FD33010FE2B56CE4BD51610ABBD0102692F08096E6555CD3A93C4D4B1233F560BD5FE77C6D3BCDAA69495D0AA97C8198FC7F37DF3B0BDDA66B5CD516737629B19A891069987BAD1F86A377125B21C7D500682B286A64DD49A848532B932A55F17CAF940F2E022925C82594B6B6841C441DA3894CAEF0C6C332C8AD8FECC676F9FD2AA0AE5067312AC86D93B9EB1AE897EE4562BA0298F212417D8E686BEAF59C866DED13060DDA083101DF24E4956C3E33AD80D1A3F407151336EA995511218738DC129C9D20AEA025DC6BE30D23D45284B872504B65023982434A8CAEADE46977659CC1301562BF9EB7071A81CFACAEA9CFD9B5F27C01B2296E1067081B0906C9BE50E8AB4F59C613DB2179FDB08DC880F365442471A0B6DED46488DE066E27B85A2A25110CA0B5B88E82368E1D56F9CFD30B735C5C4279E6FC4175A4F9604C8183029138966C60E76542D9689DB804DEB84E4E8AEEE5AFAF2B58DA117604966FDF0FB1365E0A8CC47F818C611384FAABBCCE8332C1B619E46CA0183202BCE84F3BA0E1BEBC25AB11F6E310A2D05817F4C41E10A094201DA638A4BAE28224662AFB5CF4D34A31C9E60A10F2B9A80C9CC73A1FF259AD3F8CF2CB87812549FA1631A4EE7EA3103A7752F147CA066C5BD4EDAD4EBA8A91CED82CE5937F4AECE28658CF2D561BB584CB68BF7C2D7A0B5E81AADD00ABD802002658CC622887BF0873DE21B2FE1D96EDDCB7788C5F932F94770D309F38CC597974107E44C97CFA9301E73714AF34281FFEFD2594E96CED053D391E2051A0DAEC4FCA0583EB5E29DEECBD7C9F239C7C901927387C984FAE5A5C40101D3B53011A563E0134A9709D721F81DDAE040D125B3DCDD63BD87922FA7B7D4C6D28C67107BFE2CC7FE5C2763EA01745B5ADDD68D8B66EA80E92CB1AF6C6B3E2379AAB2E479A036922EBEAB6D9787C9587FC9270D0DF7FC02C9BE6A8C0E86F6CB57697A94E4DD4E68549FFD5E69E2A22F7FDB34BD9E742AF015BBE5FF6AFF0192DE1CC9B342033F1EC8B30E636A775C8069B711C6118D1F539CF840183262044C82CB95ADE94940A8791B63C31ABC270BED03A731186BBA9A58078FD95D4FFDDAC3036BBCD98BB7DE95FCD3DD1F9EDE42FD');
INSERT INTO "run_events" VALUES(2,'94cd680884658f35edf503f71e606d27',X'789C8552C16EDB300CFD15C1E72D707AD990630F0376D9A9B734303899B6344B94215140B7A0FF5E8A4953771DB08B203D5224DF7B3C9EBB98460CDDC19C3B828872E90AC435E0E74BE093E9462CEC09D8279230D510049C3C8D9EE6324C3E17167C825050021668B089E447C50DBC66B4BE5C4A9C9F5B9E43BBE028CFE349DF29AFB56CFA5F010915646EBD74CA45CEBD82FAF98B5C19E38A19B8E6D6B1DF352CC2D3C069412A6F33E71A94A00D9EBC05251791B3B78A3A8813E64E67514AEF12619E33CEC05A2122500309FDEC7EA69A5B977DDF78A6E0EDEFBF3FB3CB585C0AA3CED77F6D84175150E93264162E829DBB31C3D45AF74AEB49A7F87695FA60EE133B13AADC4D4869313620E49D7970689CDCD8F862D2646AA9104CF17F70F748DFA3485F9AF207F343FE4B2503B632B6641191763AE0AB54FBBBA62DE37A1DC2AA8BC7D355BE7148956F00CE52B6BC3D7FA16575A5DFF0531A1FC81549BD6CC36D95BA0DE77F3355C380ADD34DF87F6EC635651EBCCE91F71B6BC5047DD0247671795DD4E6CBE8C511B278CB7AAF4DA5EDE67E54E1662B12632BF37C7A01A89712D9');
INSERT INTO "run_events" VALUES(3,'fcf21ee30af15f41766328211d5faaeb',X'789CE5564D6FDB300CFD2B82CF5BE0A40336F4B6011BB0CB2EDB2D0B0C55A66D2DB21448D4D02EE87F1FC57CB9B6B334405704ED25902952E27B7CA4325F67AD2BC164D7629D59D9022DB220DB9581B79B8D37222B21A0B612B5B3B46DA33164ACB42DB5AD4351691F90EC9534016843495B2867292242C7BCF2A074D81CB1BE4F7E0DA82594F4395FF0B7F3AB183AF76F0DB4150031DDC5592EE9F71D1B39F83D2D11DA157889D1A71BF349B2B5F2B640B7041B0E39FB6818A032DA6A25195C0BE8B5626B23DB0A7CC6B930A4078EB2AE3DD412F98416A44D460BBA6E6E5CF4E996699E703AA3D55D3F181B0FA171A6E4FCF20F09F0921864B8283D1216B2ADB3D2CB2A5D9D33AC5BCEE2CB96EA6BF1C961234CA4B530CE2D853220FD44FC684034B442A183709588214A2382FE03939FF66B4BD487C4FCB5F846F17492902A22246722D14E38C11D55D359E21661B54D427115E78B2D7D65E122EE0D50D3B1E1F0F90B147255F20E3E86310017C875A386BD94B20EE671A45C3089AA61259CF6F5B0721E0BCD79F869A7B45404FEB015950BC34EA8A92EA5A68A58057BAF87DC44DB55EE90857D59C122A463CE85FE8F6A8EE33F1170F124E8BD42BB341CD7EA9081E3BE170A1E6958F1AC532ECD3A1A2A835BC07BE70FB36B7728294687A63F2EA6A3E3E2A308AD34464055C544AF301A829028901463A0427123437F467CE710DEDDC53DFF84989E6E9347821B17CC19C197A7A01E39E3ED73AC8C432E8E795E28F0A76E9DD94B7E6967AFF7A57D04F497FFD2F648785D2FEDEC7F8C8BABD171711046EA8B20C01AE96B287B53E1F3D6BCF17DFE7170754E4FF4909CEA8811F7CB93448F80F17E18A9D210F888D385C27DEA0EC83B59731EF9841EE6073F2933A47F1577BB342B23EB7DCED661214320E20FB036F91441FE1EC83880D9A8FB7EF117FE42301E');
CREATE TABLE runs (
	id TEXT NOT NULL, 
	study_id TEXT NOT NULL, 
	film_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	blinded BOOLEAN NOT NULL, 
	winner INTEGER, 
	error TEXT, 
	created DATETIME NOT NULL, 
	started JSON NOT NULL, 
	drafts JSON NOT NULL, 
	picks JSON NOT NULL, not_assessed JSON, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_film_id FOREIGN KEY(film_id) REFERENCES films (id) ON DELETE CASCADE, 
	CONSTRAINT fk_runs_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "runs" VALUES('cef2393997d4300e88f139e02431794d','d5020043be038f0c2aea9673192c654f','77d8955137c32c6eaf14c4a9dc2f2203','reader-a',0,1,NULL,'2027-01-08 12:26:40.156886','{"model": {"name": "sample-model", "destination": null, "findings_first": true, "can_continue": true, "precision": {"effusion": 0.5}, "checked": ["effusion"]}, "corpus": "sample-corpus", "settings": {"k": 3, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["A small effusion lies at the left base."], "impression": ["Small left effusion."]}, "status": "complete"}, {"report": {"findings": ["The heart looks enlarged."], "impression": ["Enlarged heart."]}, "status": "pruned"}]','{}','["pneumothorax"]');
INSERT INTO "runs" VALUES('94cd680884658f35edf503f71e606d27','d5432039540842ec6b74027a41e33fe8','5e953d533438819111543d862f28728c','admin',0,NULL,'The endpoint is down.','2027-01-08 12:26:40.219062','{"model": {"name": "sample-model", "destination": null, "findings_first": false, "can_continue": false, "precision": {}, "checked": []}, "corpus": "sample-corpus", "settings": {"k": 1, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear."], "impression": []}, "status": null}]','{}',NULL);
INSERT INTO "runs" VALUES('fcf21ee30af15f41766328211d5faaeb','d5020043be038f0c2aea9673192c654f','77d8955137c32c6eaf14c4a9dc2f2203','reader-a',1,0,NULL,'2027-01-08 12:26:40.230382','{"model": {"name": "sample-model", "destination": null, "findings_first": false, "can_continue": false, "precision": {}, "checked": []}, "corpus": "sample-corpus", "settings": {"k": 4, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["A small effusion lies at the left base."], "impression": ["Small left effusion."]}, "status": "complete"}, {"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["The heart looks enlarged."], "impression": ["Enlarged heart."]}, "status": "complete"}]','{"clinical": 1, "corpus": 2}','[]');
CREATE TABLE sessions (
	token_hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (token_hash), 
	CONSTRAINT fk_sessions_name FOREIGN KEY(name) REFERENCES users (name) ON DELETE CASCADE
);
CREATE TABLE showings (
	run_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	options JSON NOT NULL, 
	CONSTRAINT pk_showings PRIMARY KEY (run_id, reader), 
	CONSTRAINT fk_showings_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "showings" VALUES('fcf21ee30af15f41766328211d5faaeb','reader-a','[[1], [0, 2], [3]]');
INSERT INTO "showings" VALUES('fcf21ee30af15f41766328211d5faaeb','admin','[[0, 2], [1], [3]]');
INSERT INTO "showings" VALUES('fcf21ee30af15f41766328211d5faaeb','reader-b','[[0, 2], [3], [1]]');
CREATE TABLE studies (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	film_id TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT uq_studies_id UNIQUE (id), 
	CONSTRAINT uq_studies_key UNIQUE ("key")
);
INSERT INTO "studies" VALUES(1,'d5020043be038f0c2aea9673192c654f','ffdb07174939d9f195043d012c0fbefa0c2e98db968331564c4efa4c804d6654','77d8955137c32c6eaf14c4a9dc2f2203','2027-01-08 12:26:40.056668');
INSERT INTO "studies" VALUES(2,'d5432039540842ec6b74027a41e33fe8','2a9ec57f261ec35a828f48b4e15c67fd608251e2290e2f145535264bca13c339','5e953d533438819111543d862f28728c','2027-01-08 12:26:40.118555');
CREATE TABLE users (
	name TEXT NOT NULL, 
	admin BOOLEAN NOT NULL, 
	password_hash TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_users PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('admin',1,'$argon2id$v=19$m=65536,t=3,p=4$ZEeciPPQjjy2cma5p9pllw$ynqAuEdR4KAV5eq6RCqU0vkXzMj4CCmVRAJqiRuHGfg','2027-01-08 12:26:39.454685');
INSERT INTO "users" VALUES('reader-a',0,'$argon2id$v=19$m=65536,t=3,p=4$LeKzfc47MFp6RHaKxyvAsQ$QPte1oDNaMSjOVraFZsREVn9tXxgDiw4BcjY0Xo97Y0','2027-01-08 12:26:40.018908');
CREATE INDEX ix_films_study_id ON films (study_id);
CREATE INDEX ix_runs_film_id ON runs (film_id);
CREATE INDEX ix_runs_study_id ON runs (study_id);
CREATE INDEX ix_annotations_run_id ON annotations (run_id);
CREATE INDEX ix_run_events_run_id ON run_events (run_id);
CREATE INDEX ix_reviews_run_id ON reviews (run_id);
CREATE INDEX ix_reviews_film_id ON reviews (film_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',2);
COMMIT;
