//! The W3C's SPARQL 1.1 tests, with each test's triples scattered over five SIBs.

use std::path::Path;

use oxrdf::dataset::CanonicalizationAlgorithm;
use oxrdf::vocab::{rdf, rdfs};
use oxrdf::{
    BlankNode, Dataset, Graph, GraphName, Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Quad,
    Term, Variable,
};
use oxrdfio::{RdfFormat, RdfParser};
use sparesults::{
    QueryResultsFormat, QueryResultsParser, QuerySolution, SliceQueryResultsParserOutput,
};
use spargebra::SparqlParser;

use crate::stage::{Stage, Talk};

const BASE: &str = "http://tests.invalid/";
const MF: &str = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#";
const QT: &str = "http://www.w3.org/2001/sw/DataAccess/tests/test-query#";
const RS: &str = "http://www.w3.org/2001/sw/DataAccess/tests/result-set#";
const UT: &str = "http://www.w3.org/2009/sparql/tests/test-update#";

struct Suite<'a> {
    folder: &'a Path,
    manifest: Graph,
}

fn iri(text: &str) -> NamedNode {
    NamedNode::new_unchecked(text)
}

fn canonical(quads: impl IntoIterator<Item = Quad>) -> Dataset {
    let mut dataset = Dataset::from_iter(quads);
    dataset.canonicalize(CanonicalizationAlgorithm::Unstable);
    dataset
}

/// Rows as a graph, so that they compare whatever their order and their blank nodes' ids. Numbers
/// compare by type and value, since the tests spell them in several ways.
fn table(rows: impl Iterator<Item = QuerySolution>, is_ordered: bool) -> Dataset {
    let mut quads = Vec::new();
    for (number, solution) in rows.enumerate() {
        let row = BlankNode::default();
        let place = (
            Variable::new_unchecked("_"),
            Term::from(Literal::from(number as i64 * i64::from(is_ordered))),
        );
        for (name, term) in solution.iter().chain([(&place.0, &place.1)]) {
            let term = match term {
                Term::Literal(it)
                    if ["#decimal", "#double", "#float"]
                        .iter()
                        .any(|kind| it.datatype().as_str().ends_with(kind)) =>
                {
                    let value = it
                        .value()
                        .parse::<f64>()
                        .map_or(it.value().into(), |number| format!("{number:.9e}"));
                    Literal::new_typed_literal(value, it.datatype()).into()
                }
                other => other.clone(),
            };
            quads.push(Quad::new(
                row.clone(),
                iri(&format!("v:{}", name.as_str())),
                term,
                GraphName::DefaultGraph,
            ));
        }
    }
    canonical(quads)
}

fn truth(truth: bool) -> Dataset {
    canonical([Quad::new(iri("v:"), iri("v:"), Literal::from(truth), GraphName::DefaultGraph)])
}

fn parse_rdf(format: RdfFormat, bytes: &[u8], base: &str) -> Vec<Quad> {
    let parser = RdfParser::from_format(format).with_base_iri(base).unwrap().rename_blank_nodes();
    parser.for_slice(bytes).map(Result::unwrap).collect()
}

/// Some tests give their rows as RDF.
fn result_set(quads: &Dataset) -> Option<Dataset> {
    let (graph, name) =
        (quads.graph(&GraphName::DefaultGraph), |it: &str| iri(&format!("{RS}{it}")));
    let set = graph.subject_for_predicate_object(rdf::TYPE, &name("ResultSet"))?;
    let all = |of: Term, it| {
        let (of, predicate) = (NamedOrBlankNode::try_from(of).unwrap(), name(it));
        Vec::from_iter(graph.objects_for_subject_predicate(&of, &predicate).map(Term::from))
    };
    let cell = |binding: Term| {
        let Term::Literal(variable) = all(binding.clone(), "variable").remove(0) else {
            panic!("{binding}")
        };
        (Variable::new_unchecked(variable.value()), all(binding, "value").pop())
    };
    let row =
        |row| all(row, "binding").into_iter().map(cell).unzip::<_, _, Vec<_>, Vec<_>>().into();
    Some(table(all(set.into(), "solution").into_iter().map(row), false))
}

fn parse_results(format: QueryResultsFormat, bytes: &[u8], is_ordered: bool) -> Dataset {
    match QueryResultsParser::from_format(format).for_slice(bytes).unwrap() {
        SliceQueryResultsParserOutput::Boolean(it) => truth(it),
        SliceQueryResultsParserOutput::Solutions(rows) => {
            table(rows.map(Result::unwrap), is_ordered)
        }
    }
}

/// A file's blank nodes are its own, so the triples that have any stay in one file.
fn scatter(quads: &[Quad]) -> Stage {
    let mut files = vec![String::new(); 5];
    for (number, quad) in quads.iter().enumerate() {
        let has_blank = quad.subject.is_blank_node() || quad.object.is_blank_node();
        files[if has_blank { 3 } else { number % 5 }] += &format!("{quad} .\n");
    }
    let node = |n| {
        format!(
            "  s{n}: {{at: [{}, 0], protocols: {{sib: {{load: [{n}.nq], inference: false, http: 80}}}}}}\n",
            n * 100
        )
    };
    let names = Vec::from_iter((0..5).map(|n| format!("{n}.nq")));
    let files = Vec::from_iter(names.iter().zip(&files).map(|(name, file)| (&**name, &**file)));
    Stage::new(&format!("nodes:\n{}", String::from_iter((0..5).map(node))), &files)
}

fn post(talk: &mut Talk<'_>, node: u32, kind: &str, text: &str) -> Result<Vec<u8>, String> {
    let headers = [
        ("Content-Type", kind),
        ("Accept", "application/sparql-results+xml, application/n-triples"),
    ];
    let response = talk.http(node, "POST /sparql", &headers, text);
    if response.status == 200 {
        Ok(response.body)
    } else {
        Err(String::from_utf8_lossy(&response.body).into())
    }
}

impl Suite<'_> {
    fn all(&self, subject: &Term, space: &str, name: &str) -> Vec<Term> {
        let Ok(subject) = NamedOrBlankNode::try_from(subject.clone()) else { return Vec::new() };
        let predicate = format!("{space}{name}");
        let objects = self
            .manifest
            .objects_for_subject_predicate(&subject, NamedNodeRef::new_unchecked(&predicate));
        objects.map(Term::from).collect()
    }

    fn one(&self, subject: &Term, space: &str, name: &str) -> Term {
        self.all(subject, space, name).pop().unwrap_or_else(|| panic!("{subject} has no {name}"))
    }

    /// A file's IRI, its extension and its text.
    fn file(&self, file: &Term) -> (String, String, String) {
        let Term::NamedNode(file) = file else { panic!("{file}") };
        let name = file.as_str().strip_prefix(BASE).unwrap();
        let text = std::fs::read_to_string(self.folder.join(name)).unwrap();
        (file.as_str().into(), name.rsplit('.').next().unwrap().into(), text)
    }

    fn request(&self, file: &Term) -> String {
        let (base, _, text) = self.file(file);
        format!("BASE <{base}> {text}")
    }

    fn rdf(&self, file: &Term, graph: &GraphName) -> Vec<Quad> {
        let (base, extension, text) = self.file(file);
        let quads =
            parse_rdf(RdfFormat::from_extension(&extension).unwrap(), text.as_bytes(), &base);
        quads.into_iter().map(|quad| Quad { graph_name: graph.clone(), ..quad }).collect()
    }

    fn data(&self, of: &Term, space: &str) -> Vec<Quad> {
        let mut quads = Vec::from_iter(
            self.all(of, space, "data")
                .iter()
                .flat_map(|it| self.rdf(it, &GraphName::DefaultGraph)),
        );
        for named in self.all(of, space, "graphData") {
            quads.extend(match (&named, self.all(&named, rdfs::LABEL.as_str(), "").pop()) {
                (_, Some(Term::Literal(label))) => {
                    self.rdf(&self.one(&named, UT, "graph"), &iri(label.value()).into())
                }
                (Term::NamedNode(name), _) => self.rdf(&named, &name.clone().into()),
                _ => panic!("{named}"),
            });
        }
        quads
    }

    /// Whether the SIBs give what is expected.
    fn query(&self, test: &Term) -> Result<bool, String> {
        let action = self.one(test, MF, "action");
        let (text, mut quads) =
            (self.request(&self.one(&action, QT, "query")), self.data(&action, QT));
        let query = SparqlParser::new().parse_query(&text);
        for name in query
            .iter()
            .filter_map(|it| it.dataset())
            .flat_map(|it| it.default.iter().chain(it.named.iter().flatten()))
        {
            quads.extend(self.rdf(&name.clone().into(), &name.clone().into()));
        }
        let is_ordered = text.to_uppercase().rsplit('}').next().unwrap().contains("ORDER BY");
        let (base, extension, result) = self.file(&self.one(test, MF, "result"));
        let expected = match QueryResultsFormat::from_extension(&extension) {
            Some(format) => parse_results(format, result.as_bytes(), is_ordered),
            None => canonical(parse_rdf(RdfFormat::Turtle, result.as_bytes(), &base)),
        };
        let expected = result_set(&expected).unwrap_or(expected);
        let stage = scatter(&quads);
        let bytes = post(&mut stage.start(), 1, "application/sparql-query", &text)?;
        let given = match bytes.starts_with(b"<?xml") {
            true => parse_results(QueryResultsFormat::Xml, &bytes, is_ordered),
            false => canonical(parse_rdf(RdfFormat::NTriples, &bytes, &base)),
        };
        Ok(given == expected)
    }

    fn update(&self, test: &Term) -> Result<bool, String> {
        let action = self.one(test, MF, "action");
        let stage = scatter(&self.data(&action, UT));
        let mut talk = stage.start();
        post(
            &mut talk,
            1,
            "application/sparql-update",
            &self.request(&self.one(&action, UT, "request")),
        )?;
        let all = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }";
        let bytes = post(&mut talk, 4, "application/sparql-query", all)?;
        let parser = QueryResultsParser::from_format(QueryResultsFormat::Xml);
        let Ok(SliceQueryResultsParserOutput::Solutions(rows)) = parser.for_slice(&bytes) else {
            panic!("{test}")
        };
        let quad = |row: QuerySolution| {
            let graph = row.get("g").map_or(GraphName::DefaultGraph, |it| {
                NamedNode::try_from(it.clone()).unwrap().into()
            });
            oxrdf::Triple::from_terms(row["s"].clone(), row["p"].clone(), row["o"].clone())
                .unwrap()
                .in_graph(graph)
        };
        Ok(canonical(rows.map(Result::unwrap).map(quad))
            == canonical(self.data(&self.one(test, MF, "result"), UT)))
    }
}

#[test]
fn the_w3c_tests_pass_with_their_triples_scattered_over_five_sibs() {
    let Some(corpus) = std::env::var_os("EMUD_CORPUS") else {
        assert!(std::env::var_os("CI").is_none(), "EMUD_CORPUS is not set");
        return eprintln!("SKIPPED: EMUD_CORPUS does not name a folder with the W3C's tests");
    };
    let mut passed = 0;
    let mut failed = Vec::new();
    for folder in
        std::fs::read_dir(Path::new(&corpus).join("sparql")).unwrap().map(|it| it.unwrap().path())
    {
        let Ok(manifest) = std::fs::read(folder.join("manifest.ttl")) else { continue };
        let triples =
            parse_rdf(RdfFormat::Turtle, &manifest, BASE).into_iter().map(oxrdf::Triple::from);
        let suite = Suite { folder: &folder, manifest: triples.collect() };
        for test in suite.manifest.triples_for_predicate(rdf::FIRST).map(|it| Term::from(it.object))
        {
            let Some(kind) = suite.all(&test, rdf::TYPE.as_str(), "").pop() else { continue };
            let name = test.to_string().rsplit('/').nth(1).unwrap().to_owned()
                + "/"
                + test.to_string().rsplit('#').next().unwrap().trim_end_matches('>');
            let outcome = match kind.to_string().rsplit('#').next().unwrap() {
                "QueryEvaluationTest>" => suite.query(&test),
                "UpdateEvaluationTest>" => suite.update(&test),
                "NegativeSyntaxTest11>" => {
                    let text = suite.request(&suite.one(&test, MF, "action"));
                    Ok(scatter(&[]).start().ask(0, &text).error.is_some())
                }
                other => Err(format!("{other} is a new kind of test")),
            };
            if outcome == Ok(true) { passed += 1 } else { failed.push((name, outcome)) }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    assert_eq!(passed, 289);
}
