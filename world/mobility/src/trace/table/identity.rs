//! Which column of a table of positions tells its nodes apart.

use emud_world::Fault;

use super::Role;
use super::header::{candidates, rivals};
use super::heading::Heading;
use super::layout::Layout;
use super::role::SOME_NAME;
use super::survey::{Field, Kind, Survey};

/// Finds that column, or makes sure that there is only one node.
pub(super) fn find_node(
    layout: &mut Layout,
    headings: &[Heading],
    survey: &Survey<'_>,
) -> Result<(), Fault> {
    let rows = survey.rows.len();
    let time = layout.get(Role::Time);
    let variety = |fields: &[Field]| survey.variety(fields);
    let fraction = layout.fraction.map(|(cell, _)| survey.cell(cell));
    let with_time =
        |fields: &[Field]| variety(&[fields, time.as_slice(), fraction.as_slice()].concat());
    let is_moving = with_time(&[]) > 1;
    let numbers_the_rows =
        |heading: &Heading| is_moving && rows > 2 && variety(&[heading.field]) == rows;
    let mut found = candidates(layout, Role::Node, headings);
    // A `track` with fractions is a heading.
    let is_no_id =
        |heading: &Heading| numbers_the_rows(heading) || heading.field.kind == Kind::Decimal;
    found.retain(|(doubt, heading)| *doubt < 4 || !is_no_id(heading));
    let Some((_, place)) = layout.place() else { return Ok(()) };
    // A `cell_id` or a `road_id` changes along one track.
    let is_of_a_place = |field: Field| {
        survey.texts(field).all(|[text, _]| text.is_empty())
            || time.is_some_and(|time| is_seamless(survey, field, time, place))
    };
    found.retain(|(doubt, heading)| *doubt != SOME_NAME || !is_of_a_place(heading.field));
    if let [(best, one), (next, other), ..] = found[..]
        && best == next
        && variety(&[one.field, other.field]) > variety(&[one.field]).min(variety(&[other.field]))
    {
        return Err(rivals(Role::Node, one, other));
    }
    let unused = headings
        .iter()
        .filter(|heading| !layout.uses(heading.field.cell) && heading.field.may_be_id());
    let unused: Vec<&Heading> =
        unused.filter(|heading| found.is_empty() && !numbers_the_rows(heading)).collect();
    // One node is not in two places at once, nor does it dart to and fro.
    let is_crowded = time.is_some() && with_time(&place) * 4 > with_time(&[]) * 5;
    let separates = |heading: &&Heading| match time {
        _ if is_crowded => with_time(&[heading.field]) * 20 >= with_time(&place) * 19,
        Some(time) if variety(&[heading.field]) <= rows / 2 => {
            let [apart, as_one] =
                [Some(heading.field), None].map(|node| survey.stride(node, time, place));
            apart.zip(as_one).is_some_and(|(apart, as_one)| apart * 3.0 < as_one)
        }
        _ => false,
    };
    let separating: Vec<&Heading> = unused.into_iter().filter(separates).collect();
    let node = match (found.first(), &separating[..]) {
        (Some((_, heading)), _) => Some(heading.field),
        (None, [only]) if is_crowded && only.field.kind == Kind::Word => Some(only.field),
        (None, []) if !is_crowded => None,
        (None, likely) => {
            let example = likely.first().map_or("NAME", |heading| &heading.written);
            return Err(Fault::new(
                "the rows are of several nodes, but no column is known to tell them apart",
            )
            .help(format!("name it, as in `columns: {{node: {example}}}`")));
        }
    };
    if time.is_none()
        && node.map_or(rows > 1, |node| variety(&[node]) < variety(&[node, place[0], place[1]]))
    {
        return Err(Fault::new("no column is known to be the time")
            .help("name it, as in `columns: {time: NAME}`"));
    }
    layout.set(Role::Node, node);
    Ok(())
}

/// From one row to the next.
struct Step {
    seconds: f64,
    distance: f64,
    changes_column: bool,
}

/// Whether a column changes, and where it does, the rows go on in time and place as they do elsewhere.
fn is_seamless(survey: &Survey<'_>, column: Field, time: Field, place: [Field; 2]) -> bool {
    let texts = Vec::from_iter(survey.texts(column));
    let times = survey.seconds(time);
    let points = survey.points(place);
    let step = |row: usize| Step {
        seconds: times[row] - times[row - 1],
        distance: points[row].distance(points[row - 1]),
        changes_column: texts[row] != texts[row - 1],
    };
    let mut steps = Vec::from_iter((1..texts.len()).map(step));
    steps.retain(|step| (step.seconds + step.distance).is_finite());
    let median = |of: fn(&Step) -> f64| {
        let mut sizes = Vec::from_iter(steps.iter().map(of));
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
    };
    let usual_seconds = median(|step| step.seconds);
    let usual_distance = median(|step| step.distance);
    let is_smooth = |step: &&Step| {
        step.seconds > 0.0
            && step.seconds <= 3.0 * usual_seconds
            && step.distance <= 3.0 * usual_distance
    };
    let changes = steps.iter().filter(|step| step.changes_column);
    // Nodes that take turns change it on every row, and each is far from the one before.
    let own_stride = survey.stride(Some(column), time, place);
    let alternates = own_stride.is_some_and(|own| own * 1.5 < usual_distance);
    changes.clone().filter(is_smooth).count() * 4 > changes.count() * 3 && !alternates
}
