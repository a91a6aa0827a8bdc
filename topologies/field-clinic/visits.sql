-- Each outreach team starts with the same empty book.
CREATE TABLE visit (patient INTEGER NOT NULL, finding TEXT);
