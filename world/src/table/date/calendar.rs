//! The patterns of dates.
//!
//! jiff takes from one to four digits for a year, so the digits are counted to choose a pattern.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use super::{Readings, leading_digits};

/// These are tried on what stands before the year, once its marks have become spaces.
const DAY_FIRST_IN_WORDS: [&str; 2] = ["%d %b", "%d %B"];
const MONTH_FIRST_IN_WORDS: [&str; 2] = ["%b %d", "%B %d"];
const MARKS_IN_WORDS: [char; 5] = [' ', '-', '/', '.', ','];

/// The date in each order. At least one of them exists.
pub(super) fn read(text: &str) -> Option<Readings> {
    let text = without_weekday(text);
    let mut dates = match patterns_in_figures(text) {
        Some([day_first, month_first]) if day_first == month_first => [parse(day_first, text); 3],
        Some([day_first, month_first]) => match parse(day_first, text) {
            Some(date) if swapped(date) == Some(date) => [Some(date); 3],
            Some(date) => [Some(date), swapped(date), None],
            None => [None, parse(month_first, text), None],
        },
        None => [in_words(text); 3],
    };
    if dates == [None; 3] {
        return None;
    }
    if let [_, _, mark @ (b'/' | b'.'), _, _, _, _, _] = text.as_bytes() {
        dates[2] = parse(if *mark == b'/' { "%y/%m/%d" } else { "%y.%m.%d" }, text).or(dates[2]);
    }
    Some(dates)
}

/// The same for six or eight digits, which are a date only beside a time of day.
pub(super) fn read_compact(text: &str) -> Option<Readings> {
    let patterns = match text.len() {
        length if leading_digits(text) < length => return None,
        6 => ["%d%m%y", "%m%d%y", "%y%m%d"],
        8 => ["%d%m%Y", "%m%d%Y", "%Y%m%d"],
        _ => return None,
    };
    let is_recent = |date: &Date| (1900..2200).contains(&date.year());
    match patterns.map(|pattern| parse(pattern, text).filter(is_recent)) {
        [None, None, None] => None,
        [_, _, date @ Some(_)] if text.len() == 8 => Some([date; 3]),
        dates => Some(dates),
    }
}

fn parse(pattern: &str, text: &str) -> Option<Date> {
    let date = BrokenDownTime::parse(pattern, text).ok()?.to_date().ok()?;
    (date.year() >= 0).then_some(date)
}

/// With the day and the month exchanged, which is quicker than parsing again.
fn swapped(date: Date) -> Option<Date> {
    if date.day() > 12 { None } else { Date::new(date.year(), date.day(), date.month()).ok() }
}

fn trailing_digits(text: &str) -> usize {
    text.bytes().rev().take_while(u8::is_ascii_digit).count()
}

/// For the day first, and for the month first.
fn patterns_in_figures(text: &str) -> Option<[&'static str; 2]> {
    if text.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let first = leading_digits(text);
    Some(match (first, text.as_bytes().get(first), trailing_digits(text)) {
        (8, None, _) => ["%Y%m%d"; 2],
        (4, Some(b'-'), _) => ["%Y-%m-%d"; 2],
        (4, Some(b'/'), _) => ["%Y/%m/%d"; 2],
        (4, Some(b'.'), _) => ["%Y.%m.%d"; 2],
        (1 | 2, Some(b'/'), 4) => ["%d/%m/%Y", "%m/%d/%Y"],
        (1 | 2, Some(b'/'), 2) => ["%d/%m/%y", "%m/%d/%y"],
        // With dashes and a short year, the year might as well be first.
        (1 | 2, Some(b'-'), 4) => ["%d-%m-%Y", "%m-%d-%Y"],
        // No country puts the month first between points.
        (1 | 2, Some(b'.'), 4) => ["%d.%m.%Y"; 2],
        (1 | 2, Some(b'.'), 2) => ["%d.%m.%y"; 2],
        _ => return None,
    })
}

/// `14 Nov 2023`, `14-Nov-23`, `November 14th, 2023`.
fn in_words(text: &str) -> Option<Date> {
    let (rest, year) = text.split_at(text.len() - trailing_digits(text));
    let year_pattern = match year.len() {
        4 => "%Y",
        2 => "%y",
        _ => return None,
    };
    if !rest.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let words: Vec<_> = rest.split(MARKS_IN_WORDS).map(plain_word).collect();
    let rest = words.join(" ");
    let patterns =
        if leading_digits(&rest) > 0 { DAY_FIRST_IN_WORDS } else { MONTH_FIRST_IN_WORDS };
    let mut date =
        patterns.iter().find_map(|pattern| BrokenDownTime::parse(pattern, rest.trim_end()).ok())?;
    date.set_year(BrokenDownTime::parse(year_pattern, year).ok()?.year()).ok()?;
    date.to_date().ok()
}

/// Turns `14th` and `Sept`, for which jiff has no patterns, into `14` and `Sep`.
fn plain_word(word: &str) -> &str {
    match word.split_at(leading_digits(word)) {
        (day, "st" | "nd" | "rd" | "th") if !day.is_empty() => day,
        _ if word.eq_ignore_ascii_case("sept") => "Sep",
        _ => word,
    }
}

fn without_weekday(text: &str) -> &str {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (word, rest) = text.split_at(letters);
    let is_weekday = match letters {
        0..3 => false,
        3 => BrokenDownTime::parse("%a", word).is_ok(),
        4 | 5 => ["tues", "thur", "thurs"].iter().any(|short| short.eq_ignore_ascii_case(word)),
        _ => BrokenDownTime::parse("%A", word).is_ok(),
    };
    if is_weekday { rest } else { text }.trim_start_matches([',', '.', ' '])
}
