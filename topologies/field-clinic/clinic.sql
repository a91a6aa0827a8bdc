-- Made-up records: 2,000 patients in eight villages, and the clinic's own medicine chest.
CREATE TABLE patient (id INTEGER PRIMARY KEY, name TEXT NOT NULL, born INTEGER, village TEXT, weight DECIMAL(4, 1));
WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 2000)
INSERT INTO patient
SELECT id, printf('Patient %04d', id), 1940 + id * id * 37 % 83, 'village ' || (id * id * id % 1009 % 8 + 1),
    iif(id % 9 = 0, NULL, 40 + id * id * 13 % 557 / 10.0)
FROM n;

CREATE TABLE chest (drug TEXT PRIMARY KEY, packs INTEGER NOT NULL CHECK (packs >= 0));
INSERT INTO chest VALUES ('insulin', 4), ('metformin', 10), ('amoxicillin', 6), ('rehydration salts', 20);
