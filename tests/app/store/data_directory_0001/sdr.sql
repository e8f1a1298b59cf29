BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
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
INSERT INTO "annotations" VALUES('ad6b63821959fb70faf93e15543d806a','reader-a',1,'918f062bfc737f8999bccb9e21a4c4cf','{"ranks": [null, 1, null], "none_acceptable": false, "mistakes": [], "comment": "", "seconds": 3}','2027-01-08 12:26:35.415780');
INSERT INTO "annotations" VALUES('ad6b63821959fb70faf93e15543d806a','reader-a',2,'918f062bfc737f8999bccb9e21a4c4cf','{"ranks": [1, null, 2], "none_acceptable": false, "mistakes": [{"option": 0, "sentence": 0, "kind": "false_finding", "significant": true}, {"option": 1, "sentence": null, "kind": "missed_finding", "significant": false}], "comment": "Close.", "seconds": 9}','2027-01-08 12:26:35.431357');
INSERT INTO "annotations" VALUES('ad6b63821959fb70faf93e15543d806a','admin',1,'918f062bfc737f8999bccb9e21a4c4cf','{"ranks": [null, 1, null], "none_acceptable": false, "mistakes": [], "comment": "", "seconds": 5}','2027-01-08 12:26:35.446118');
CREATE TABLE audit (
	number INTEGER NOT NULL, 
	who TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (number)
);
INSERT INTO "audit" VALUES(1,'test','added user','admin','2027-01-08 12:26:34.615569');
INSERT INTO "audit" VALUES(2,'test','added user','reader-a','2027-01-08 12:26:35.227294');
INSERT INTO "audit" VALUES(3,'admin','imported','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.261269');
INSERT INTO "audit" VALUES(4,'admin','imported','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.291010');
INSERT INTO "audit" VALUES(5,'admin','imported','a0fc972cf7511869063c1387f405e5ee','2027-01-08 12:26:35.307725');
INSERT INTO "audit" VALUES(6,'admin','overrode','a0fc972cf7511869063c1387f405e5ee','2027-01-08 12:26:35.319662');
INSERT INTO "audit" VALUES(7,'reader-a','drafted','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.331832');
INSERT INTO "audit" VALUES(8,'reader-a','reviewed','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.349565');
INSERT INTO "audit" VALUES(9,'reader-a','reviewed','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.365144');
INSERT INTO "audit" VALUES(10,'admin','drafted','a0fc972cf7511869063c1387f405e5ee','2027-01-08 12:26:35.370505');
INSERT INTO "audit" VALUES(11,'reader-a','drafted','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.382482');
INSERT INTO "audit" VALUES(12,'reader-a','annotated','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.421379');
INSERT INTO "audit" VALUES(13,'reader-a','annotated','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.431802');
INSERT INTO "audit" VALUES(14,'admin','annotated','ad6b63821959fb70faf93e15543d806a','2027-01-08 12:26:35.446630');
INSERT INTO "audit" VALUES(15,'admin','exported','jsonl','2027-01-08 12:26:35.490512');
CREATE TABLE edits (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	blinded BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, 
	content JSON NOT NULL, 
	CONSTRAINT pk_edits PRIMARY KEY (study_id, reader, blinded), 
	CONSTRAINT fk_edits_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "edits" VALUES('ad6b63821959fb70faf93e15543d806a','reader-b',0,1,'{"findings": "Half typed", "seconds": 40}');
INSERT INTO "edits" VALUES('ad6b63821959fb70faf93e15543d806a','reader-b',1,1,'{"comment": "Half answered"}');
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
INSERT INTO "films" VALUES('382fa42f61260c4dc0f1e82fa6d42922','ad6b63821959fb70faf93e15543d806a','cfe49446a4a84fbe09369098a7b5383d7796ac31495ca26c51bca2825ae7ba41','lateral.dcm','{"patient_name": "Pr\u00fcffall^Zqone", "patient_id": "ZQ884213", "patient_id_issuer": "", "birth_date": "19510304", "sex": "F", "study_date": "20240131", "study_time": "", "study_id": "", "accession": "ACC55107", "referring_physician": "", "modality": "CR", "body_part": "", "view": "LL", "study_uid": "2.25.1", "series_uid": "2.25.21", "sop_uid": "2.25.31", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.1", "pixel_spacing": [0.2, 0.2]}','["The header names no body part."]','prüffall^zqone zq884213 acc55107 ll lateral.dcm 20240131 2024-01-31',NULL,NULL,'2027-01-08 12:26:35.260723');
INSERT INTO "films" VALUES('584a0702d2466b125ecf8c27aa1c8309','ad6b63821959fb70faf93e15543d806a','cff4e8c15d5dd83af27cefb3e55d0cf22ca9247ad2d3361de7b8cef21ed098c6','frontal.dcm','{"patient_name": "Pr\u00fcffall^Zqone", "patient_id": "ZQ884213", "patient_id_issuer": "", "birth_date": "19510304", "sex": "F", "study_date": "20240131", "study_time": "", "study_id": "", "accession": "ACC55107", "referring_physician": "", "modality": "CR", "body_part": "", "view": "PA", "study_uid": "2.25.1", "series_uid": "2.25.20", "sop_uid": "2.25.30", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.1", "pixel_spacing": [0.2, 0.2]}','["The header names no body part."]','prüffall^zqone zq884213 acc55107 pa frontal.dcm 20240131 2024-01-31',NULL,NULL,'2027-01-08 12:26:35.290780');
INSERT INTO "films" VALUES('fa53222ca2b0e02ee5eb2f957cff51f3','a0fc972cf7511869063c1387f405e5ee','2a9ec57f261ec35a828f48b4e15c67fd608251e2290e2f145535264bca13c339','picture.png','{"patient_name": "", "patient_id": "", "patient_id_issuer": "", "birth_date": "", "sex": "", "study_date": "", "study_time": "", "study_id": "", "accession": "", "referring_physician": "", "modality": "", "body_part": "", "view": "", "study_uid": "", "series_uid": "", "sop_uid": "", "sop_class_uid": "", "pixel_spacing": null}','[]','    picture.png  --','This is not a chest film.','admin','2027-01-08 12:26:35.307516');
CREATE TABLE reviews (
	study_id TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	draft INTEGER NOT NULL, 
	draft_text TEXT NOT NULL, 
	findings TEXT NOT NULL, 
	impression TEXT NOT NULL, 
	seconds FLOAT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_reviews PRIMARY KEY (study_id, reader, revision), 
	CONSTRAINT fk_reviews_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_reviews_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES('ad6b63821959fb70faf93e15543d806a','reader-a',1,'3b9203555f42a2c44686f8ccf7166d4a',1,'Findings: A small effusion lies at the left base.
Impression: Small left effusion.','A small effusion lies at the right base.','Small effusion.',30.0,'2027-01-08 12:26:35.343895');
INSERT INTO "reviews" VALUES('ad6b63821959fb70faf93e15543d806a','reader-a',2,'3b9203555f42a2c44686f8ccf7166d4a',1,'Findings: A small effusion lies at the left base.
Impression: Small left effusion.','A small effusion lies at the right base.','Revised.',30.0,'2027-01-08 12:26:35.364533');
CREATE TABLE run_events (
	number INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	events BLOB NOT NULL, 
	CONSTRAINT pk_run_events PRIMARY KEY (number), 
	CONSTRAINT fk_run_events_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_events" VALUES(1,'3b9203555f42a2c44686f8ccf7166d4a',X'789CCD564D8FD33010FD2B56CE50B50504DA1B2090F68290E05656D5AC3369AC3A76648F570B15FF9DF13469D336A5BBD21E7AA99CF1CCF8BDF9EA2C3645E34BB4C58DDA140E1AE44311A1692DBEDE5EBC524589918C0332DEF1B54BD6B2B032AE346E1597950991584E2121CB35B8A5F68E0D12EEA56D406DE2D6C1A6C0AA4ADDC774F2EE6FB6AA51AFB164C1627F7B27373EB4290E607502BE8A48942188CF35FFBE11A1B879CF47C2A6C5009402CA4B59D6C0E392FC1A5DDC5309C90A6F6D8D331A847383148C16690D4D85A1102CC2F4401156AB802B20F1D020B82C746856F5BD4F21BF329BE600786BF4EF6363AA03C6DADB52F04D3F64C26B0EACD02508C45C58B629CA00557E7A2AB41E05C5D72E0337EA93A75AD9C46765BD5F2B6D11C244FDAC51D57C2265A2F2954A318155D1FCC1C92F77DB704E628EF38DFAC6F6EC49814E84599983E82602B00FD56C9E634BD87620B464777137002CB84ED046D45DE1EC4AA6189018872E1900D2B5A4F6B26EC0D6075A1AC11166835C7154E5C3551C7FCA4C2AB01173A04BC321761A775A8764931B14E59067444798ED9ECBF53FF918277CC1E0FA589B5D510D799F2FAF53CAE775AF852DF1409179A47D9E47DCF8276E31041FF6F3A577CA3561627DDCD2B3D196FEA86203D6AA7E182A6B302A20455C13162B52F7108FFBF88798C86D6FF7025D3CBB5CD94F443B9EF267185F410DCC9E52F1E712714AFE9CE6B5307DE96A9F8F56FB7ED0E5C11E153A0B6185E5517D7FE9C45BDD1728EDF97386F611B44B237B44FD0A923A7F4AF98EC4F994E988D295F00B08714B8F02185EB756DB8D2E4658C99A76CBB325DF44417D00603E04F0213B330F60BB6EE89F6E43726363BCF7946D17E26B3A61796E8C8C9CB8D5F30AB8D8F495969DEDD65DD6B0702FBB78F1DD620AB09F89B254F27A5EF62FA133F2217F49C6722C761DEBDB76A7A783215936BB801FADE279FBCEC82A0BB24633B29E631E494B9F482234E03808E3E79C1899D2FB121810D3104AE31B5E8E99B53CE33C2D2146F6D0ADFAADC3D4F03FBE0FF058DCED42BF8CF0201A6F0FF26DB96E73D8EFFE01324AF775');
INSERT INTO "run_events" VALUES(2,'7e9c60cf96648be69b82affa0ea80b39',X'789C8552B16E1B310CFD15E1E6C6B0BB34F0D8A140974EDD5CC36075BC93701275A0282089917F2FC538E9A52DD045A01E49F1BD479DAE432E23A6E1E8AE0341460D860A794D78F792F8E08611AB44028985344D2D2505A74863A4B95EA6C855149F2055D48407BAF842DAD17003AF8C3ED69727AECFBD2EA05F70D4EBE96CF7C26BAB9BF93740531545FA2C63B9E87930D09A3F692898576490C67DE27ED7B10C0F17290B52FDCD995B32813E458A1E4C5C46E1E80D0D9027E4C1B898A4778530CF8C3388BD9011A88384710E3F4BE33EE5B0EF3A4B8AFEF1CF66098C3594341ABFFD7D17BCA88326578045B528761D4686A98FDE9BAC0763F1E566F5D17D2E125C6A1ABB54CAE27C42E09DFB1ED0058DC4C5EACAE45A6D905C8D4FB8FB415FB35A5FBBF347F74DFBF52507BE09F66235917646F0D5AAC3C7EEADE07A23E16D8BA7F386B0F1FA8B6D457FFB216F7F63D888F83775DB00880FB6DAFFD732AE85E5128D071F36BB5257ED4293FA2FF5F5E775A3C7A81693C7B7AAF7621B6DBFE276314882BDEFF9FC0B6547FFC3');
INSERT INTO "run_events" VALUES(3,'918f062bfc737f8999bccb9e21a4c4cf',X'789CE55741AFDA300CFE2B51CF1B2A306913B74DDAA45D76D96E0C21BFD4A511695225EEF4DED0FEFB1C038F026580C424F676A912C74EBECFFE9CA8D35556FB026D3651ABCC418D3CC822D48DC5D7EB85572A2B30927140C63B5E76ADB56C2C8D2B8C5BC479694224B6976023F2820637D7DE71448B1D7313509BB8DE62F52BF955A89758F0743A93B90F4D1B3BE76F0CBC1491289D252897FC7D2346097ECB43C2BAC100D48674623E48B61A1EE7E497E8E20E7368AD10D4D638A341C8D548C168B15650971832C12294F61C61B108B800921D6A04978C0ECDA27AF06D48A70CF3C4D35BA39F0E83A90A182B6F0BC197BF4B84979C41A14B1088B9B06D951501CA74742EB41E05C5A74DAA27EA83A74AD996C7CA7ABF54DA228481FA56A1AA7844CA44E54BD5C616AC8AE6270EBEBBCF35A73EA6CC4FD4178EE79D14E89630397312DD40006E53351CA5DC12361B105AAA389D75000BAE23B411F54621CFDAC83A24FAA14B05807425A53DEF1BB0F181E646708461A7569C5599B892F34F71ABBC94E8C2708A9DC667AF7DB2ADEB4AB15B18748429EE5AAE7FA8473FE13301F7C7DA3C8BAACBFBB4BC8E299FF6BD17B6C4178ADC47DAA7FB881BFF685B0CC187DDFDB2DD9435616275D8D2C3DE967EAF620DD62A2CCB36E5535983510129624D582C493D403CECE3AF1222ABDBB81B74F1F0BCB22F44DB5FF22B82EF4003C34B147FAA10C7E44F79DE0BD35BAB7DF44F3D60A3FFE801BB80EB0B7CC00E58BFF0076CF4375A7ADCDBD2BBD227A94785CE42586071D0B91F37E6B5EF0D5A767C8D8C0FA09D13718FFB1D14757C89847BF27CCCB4C7E95EF8DD5AB4790766DA619A0FF8BDDBFB2464C4AFF3D3166669417E3665E23CCD2146CEF48EC71ACF3CC20FB1E57BD42C9728A198FD06D824C85D');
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
	picks JSON NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_film_id FOREIGN KEY(film_id) REFERENCES films (id) ON DELETE CASCADE, 
	CONSTRAINT fk_runs_study_id FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "runs" VALUES('3b9203555f42a2c44686f8ccf7166d4a','ad6b63821959fb70faf93e15543d806a','584a0702d2466b125ecf8c27aa1c8309','reader-a',0,1,NULL,'2027-01-08 12:26:35.330654','{"model": {"name": "sample-model", "destination": null, "findings_first": true, "can_continue": true, "precision": {"effusion": 0.5}, "checked": ["effusion"]}, "corpus": "sample-corpus", "settings": {"k": 3, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["A small effusion lies at the left base."], "impression": ["Small left effusion."]}, "status": "complete"}, {"report": {"findings": ["The heart looks enlarged."], "impression": ["Enlarged heart."]}, "status": "pruned"}]','{}');
INSERT INTO "runs" VALUES('7e9c60cf96648be69b82affa0ea80b39','a0fc972cf7511869063c1387f405e5ee','fa53222ca2b0e02ee5eb2f957cff51f3','admin',0,NULL,'The endpoint is down.','2027-01-08 12:26:35.369839','{"model": {"name": "sample-model", "destination": null, "findings_first": false, "can_continue": false, "precision": {}, "checked": []}, "corpus": "sample-corpus", "settings": {"k": 1, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear."], "impression": []}, "status": null}]','{}');
INSERT INTO "runs" VALUES('918f062bfc737f8999bccb9e21a4c4cf','ad6b63821959fb70faf93e15543d806a','584a0702d2466b125ecf8c27aa1c8309','reader-a',1,0,NULL,'2027-01-08 12:26:35.381812','{"model": {"name": "sample-model", "destination": null, "findings_first": false, "can_continue": false, "precision": {}, "checked": []}, "corpus": "sample-corpus", "settings": {"k": 4, "seed": 7, "temperature": 0.7, "max_tokens": null, "rule": "clinical", "metric": "chamfer", "cost": "clinical", "aggregate": "mean", "neighbours": 10, "policy": "clinical", "threshold": 0.08}, "kind": "started"}','[{"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["A small effusion lies at the left base."], "impression": ["Small left effusion."]}, "status": "complete"}, {"report": {"findings": ["Both lungs look clear.", "The heart is of usual size."], "impression": ["Nothing acute is seen."]}, "status": "complete"}, {"report": {"findings": ["The heart looks enlarged."], "impression": ["Enlarged heart."]}, "status": "complete"}]','{"clinical": 1, "corpus": 2}');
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
INSERT INTO "showings" VALUES('918f062bfc737f8999bccb9e21a4c4cf','reader-a','[[1], [0, 2], [3]]');
INSERT INTO "showings" VALUES('918f062bfc737f8999bccb9e21a4c4cf','admin','[[0, 2], [1], [3]]');
INSERT INTO "showings" VALUES('918f062bfc737f8999bccb9e21a4c4cf','reader-b','[[3], [0, 2], [1]]');
CREATE TABLE studies (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	film_id TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT uq_studies_id UNIQUE (id), 
	CONSTRAINT uq_studies_key UNIQUE ("key")
);
INSERT INTO "studies" VALUES(1,'ad6b63821959fb70faf93e15543d806a','ffdb07174939d9f195043d012c0fbefa0c2e98db968331564c4efa4c804d6654','584a0702d2466b125ecf8c27aa1c8309','2027-01-08 12:26:35.255074');
INSERT INTO "studies" VALUES(2,'a0fc972cf7511869063c1387f405e5ee','2a9ec57f261ec35a828f48b4e15c67fd608251e2290e2f145535264bca13c339','fa53222ca2b0e02ee5eb2f957cff51f3','2027-01-08 12:26:35.307155');
CREATE TABLE users (
	name TEXT NOT NULL, 
	admin BOOLEAN NOT NULL, 
	password_hash TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	CONSTRAINT pk_users PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('admin',1,'$argon2id$v=19$m=65536,t=3,p=4$NvqwO9zZCHXW9n5rqsWjkg$rBOC2L0aa4SkGgzWsV9v65djJs1361fJN+nFjJzdwYc','2027-01-08 12:26:34.614896');
INSERT INTO "users" VALUES('reader-a',0,'$argon2id$v=19$m=65536,t=3,p=4$8JOUw/IwSGyOp1XxoTBIVg$5T8EaQvGrR4qedM7tNrm3DyOMAdU8b82cxdYUAHFXRs','2027-01-08 12:26:35.227080');
CREATE INDEX ix_films_study_id ON films (study_id);
CREATE INDEX ix_runs_film_id ON runs (film_id);
CREATE INDEX ix_runs_study_id ON runs (study_id);
CREATE INDEX ix_annotations_run_id ON annotations (run_id);
CREATE INDEX ix_reviews_run_id ON reviews (run_id);
CREATE INDEX ix_run_events_run_id ON run_events (run_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',2);
COMMIT;
