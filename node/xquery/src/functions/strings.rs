//! Functions of strings. They compare by code point.

use std::cell::RefCell;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::{Answer, Call, Function, boolean, function, integer, string};
use crate::atom::{Atom, Item, one};
use crate::error::cite;
use crate::xml::is_space;

const MAX_BYTES: usize = 64 << 20;

pub(super) static ALL: &[Function] = &[
    function("string", 1..=1, |it| string(it.text(0)?)),
    function("string-length", 1..=1, |it| integer(it.text(0)?.chars().count())),
    function("concat", 1..=usize::MAX, |it| {
        join((0..it.args.len()).map(|at| it.text(at)).collect::<Result<_, _>>()?, "")
    }),
    function("string-join", 1..=2, |it| {
        join(it.args[0].iter().map(Item::string).collect(), &it.text(1)?)
    }),
    function("contains", 2..=2, |it| boolean(it.text(0)?.contains(&*it.text(1)?))),
    function("starts-with", 2..=2, |it| boolean(it.text(0)?.starts_with(&*it.text(1)?))),
    function("ends-with", 2..=2, |it| boolean(it.text(0)?.ends_with(&*it.text(1)?))),
    function("substring", 2..=3, |it| string(String::from_iter(it.window(it.text(0)?.chars())?))),
    function("substring-before", 2..=2, |it| {
        string(it.text(0)?.split_once(&*it.text(1)?).map_or("", |it| it.0))
    }),
    function("substring-after", 2..=2, |it| {
        string(it.text(0)?.split_once(&*it.text(1)?).map_or("", |it| it.1))
    }),
    function("upper-case", 1..=1, |it| string(it.text(0)?.to_uppercase())),
    function("lower-case", 1..=1, |it| string(it.text(0)?.to_lowercase())),
    function("normalize-space", 1..=1, |it| string(Vec::from_iter(words(&it.text(0)?)).join(" "))),
    function("translate", 3..=3, translate),
    function("compare", 2..=2, |it| {
        let order = it.optional(0)?.zip(it.optional(1)?).map(|(a, b)| a.string().cmp(&b.string()));
        Ok(order.map(|order| one(Atom::Integer(order as i64))).unwrap_or_default())
    }),
    function("string-to-codepoints", 1..=1, |it| {
        Ok(it.text(0)?.chars().map(|it| Item::Atom(Atom::Integer(u32::from(it).into()))).collect())
    }),
    function("codepoints-to-string", 1..=1, |it| {
        let letter = |item: &Item| {
            item.string()
                .parse()
                .ok()
                .and_then(char::from_u32)
                .ok_or_else(|| format!("{} is no code point", cite(&item.string())))
        };
        string(it.args[0].iter().map(letter).collect::<Result<String, _>>()?)
    }),
    function("matches", 2..=3, |it| boolean(pattern(it, 2)?.is_match(&it.text(0)?))),
    function("replace", 3..=4, replace),
    function("tokenize", 1..=3, |it| {
        let (text, token) = (it.text(0)?, |token: &str| Item::Atom(Atom::text(token)));
        Ok(match it.args.len() == 1 || text.is_empty() {
            true => words(&text).map(token).collect(),
            false => divider(it, 2)?.split(&text).map(token).collect(),
        })
    }),
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

fn fits(bytes: usize) -> Result<(), String> {
    if bytes > MAX_BYTES {
        Err(format!("the string would be longer than {} MiB", MAX_BYTES >> 20))
    } else {
        Ok(())
    }
}

fn join(parts: Vec<Arc<str>>, between: &str) -> Answer {
    fits(parts.iter().fold(0, |sum, part| sum.saturating_add(part.len() + between.len())))?;
    string(parts.join(between))
}

fn translate(call: &Call<'_>) -> Answer {
    let from = call.text(1)?;
    let to = call.text(2)?;
    let swap = |letter| {
        from.chars().position(|it| it == letter).map_or(Some(letter), |at| to.chars().nth(at))
    };
    string(call.text(0)?.chars().filter_map(swap).collect::<String>())
}

/// The second argument, compiled with the flags at `flags`.
fn pattern(call: &Call<'_>, flags: usize) -> Result<Arc<Regex>, String> {
    type Compiled = ([Arc<str>; 2], Arc<Regex>);
    thread_local!(static LATEST: RefCell<Vec<Compiled>> = RefCell::default());
    let key = [call.text(1)?, call.text(flags)?];
    if let Some(known) =
        LATEST.with_borrow(|all| all.iter().find(|it| it.0 == key).map(|it| it.1.clone()))
    {
        return Ok(known);
    }
    let [text, flags] = &key;
    if let Some(flag) = flags.chars().find(|flag| !"imsxq".contains(*flag)) {
        return Err(format!("unknown flag {}", cite(&flag.to_string())));
    }
    let mut builder = RegexBuilder::new(&if flags.contains('q') {
        regex::escape(text)
    } else {
        text.to_string()
    });
    builder.case_insensitive(flags.contains('i')).multi_line(flags.contains('m'));
    let built = builder
        .dot_matches_new_line(flags.contains('s'))
        .ignore_whitespace(flags.contains('x'))
        .build();
    let built = Arc::new(built.map_err(|error| {
        let cause = error.to_string();
        format!(
            "the pattern {} is faulty: {}",
            cite(text),
            cause.rsplit("error: ").next().unwrap_or("")
        )
    })?);
    LATEST.with_borrow_mut(|all| {
        all.truncate(7);
        all.insert(0, (key, built.clone()));
    });
    Ok(built)
}

fn divider(call: &Call<'_>, flags: usize) -> Result<Arc<Regex>, String> {
    Some(pattern(call, flags)?)
        .filter(|it| !it.is_match(""))
        .ok_or_else(|| "the pattern matches the empty string".into())
}

fn replace(call: &Call<'_>) -> Answer {
    let text = call.text(0)?;
    let written = call.text(2)?;
    let pattern = divider(call, 3)?;
    let mut letters = written.chars();
    let mut template = String::new();
    while let Some(letter) = letters.next() {
        match (letter, if "\\$".contains(letter) { letters.next() } else { None }) {
            ('\\', Some('$')) => template.push_str("$$"),
            ('\\', Some('\\')) => template.push('\\'),
            ('$', Some(group @ '0'..='9')) => template.extend(['$', '{', group, '}']),
            ('\\' | '$', _) => {
                return Err("in a replacement, write `\\$` and `\\\\` for those signs".into());
            }
            _ => template.push(letter),
        }
    }
    let mut out = String::new();
    let mut done = 0;
    for groups in pattern.captures_iter(&text) {
        let found = groups.get_match();
        fits(out.len().saturating_add(template.len().saturating_mul(1 + found.len() / 4)))?;
        out.push_str(&text[done..found.start()]);
        groups.expand(&template, &mut out);
        done = found.end();
    }
    string(out + &text[done..])
}
