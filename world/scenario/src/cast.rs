//! From groups as written to nodes with names and trajectories.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_mobility::{Driver, Driving, StreetMap, Trajectory, read_trace};
use emud_world::{Fault, MAX_NODES, NodeId, Point, Seed, Speed, Time};
use indexmap::IndexMap;

use crate::document::{self, City, Mobility, Model};
use crate::{Group, Located, Medium, Node, Place, Sending, Setting, attachment, command};

const DEFAULT_DURATION: Duration = Duration::from_secs(60);
/// The longest label of a host name.
const MAX_NAME: usize = 63;
/// Driving is worked out before the run, at roughly 50 kB a car-hour.
const MAX_CAR_HOURS: f64 = 50_000.0;

pub(crate) struct Cast {
    pub(crate) groups: Vec<Group>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) duration: Duration,
}

/// Driving has to wait until the traces have decided how long the run is.
enum Movement<'a> {
    Known(Trajectory),
    Driven(&'a StreetMap, Driver, Driving),
}

/// A node's name within its group, which a single node lacks, and its movement.
type Member<'a> = (Option<String>, Movement<'a>);

pub(crate) fn read_map(map: &Located<document::Map>) -> Result<StreetMap, Fault> {
    match (&map.generate, &map.file, &map.scale) {
        (Some(City::Manhattan), None, None) => Ok(StreetMap::manhattan()),
        (Some(City::Manhattan), None, Some(scale)) => match scale.value {
            1.0..=50.0 => Ok(StreetMap::greater_manhattan(scale.value)),
            _ => Err(scale.fault("`scale` lies between 1 and 50")),
        },
        (None, Some(_), Some(scale)) => Err(scale.fault("`scale` is for a generated city")),
        (None, Some(file), None) => StreetMap::from_osm(&file.read()?),
        _ => Err(map.fault("a map takes either `generate: manhattan` or `file: FILE`")),
    }
}

/// Whether a setting is a written `null`, as opposed to an empty value that asks for the defaults.
pub(crate) fn is_removed(setting: &Setting) -> bool {
    setting.is_null() && setting.text() != Some("")
}

pub(crate) fn cast(
    written: IndexMap<Located<String>, Located<Option<document::Group>>>,
    map: Option<&StreetMap>,
    medium: &Medium,
    duration: Option<Duration>,
    seed: Seed,
) -> Result<Cast, Fault> {
    let (mut groups, mut placed, mut attachments) = (Vec::new(), Vec::new(), Vec::new());
    let mut taken = BTreeSet::from(["localhost".to_owned()]);
    let group_names: Vec<String> = written.keys().map(|name| name.value.clone()).collect();
    for (name, group) in written {
        let Some(mut group) = group.value else {
            let others = group_names.iter().map(String::as_str).filter(|other| *other != *name);
            let fault =
                name.fault(format!("`{}` has no settings and removes no inherited group", *name));
            return Err(match emud_world::nearest(&name, others) {
                Some(other) => fault.help(format!("did you mean `{other}`?")),
                None => fault.help("write `{}` for a node with the default settings"),
            });
        };
        check_name(&name, &name.place)?;
        let mut ids = Vec::new();
        group.protocols.retain(|_, setting| !is_removed(setting));
        let physical = group.mobility.take_if(|mobility| mobility.text().is_some());
        let physical = physical.as_ref().map(left_to_the_air).transpose()?;
        let members = members(&group, map)?;
        attachments.extend(attachment::attach(&group, members.len())?);
        for (suffix, movement) in members {
            let node_name =
                suffix.map_or_else(|| name.value.clone(), |own| format!("{}-{own}", *name));
            check_name(&node_name, &name.place)?;
            if !taken.insert(node_name.to_lowercase()) {
                return Err(name.fault(format!("the name `{node_name}` is taken already")));
            }
            if placed.len() == MAX_NODES {
                return Err(too_many(&name.place));
            }
            ids.push(NodeId::from_index(placed.len()));
            placed.push((node_name, groups.len(), movement));
        }
        let (command, sending) = (command::read(&group)?, Sending::new(medium, &group.medium));
        let protocols = group.protocols;
        groups.push(Group { name, members: ids, protocols, command, sending, physical });
    }

    let traced = placed.iter().filter_map(|(.., movement)| match movement {
        Movement::Known(trajectory) => Some(trajectory.waypoints().last()?.time - Time::ZERO),
        Movement::Driven(..) => None,
    });
    let duration =
        duration.or(traced.max().filter(|end| !end.is_zero())).unwrap_or(DEFAULT_DURATION);
    let mut cars = placed.iter().filter(|(.., movement)| matches!(movement, Movement::Driven(..)));
    if let Some((_, group, _)) =
        cars.nth((MAX_CAR_HOURS * 3600.0 / duration.as_secs_f64()) as usize)
    {
        let cause =
            format!("the cars would drive for more than {MAX_CAR_HOURS} hours between them");
        return Err(groups[*group]
            .name
            .fault(cause)
            .help("use fewer cars or a shorter `duration`"));
    }

    let nodes = placed.into_iter().zip(attachments).enumerate();
    let nodes = nodes.map(|(index, ((name, group, movement), attachment))| {
        let trajectory = match movement {
            Movement::Known(trajectory) => trajectory,
            // Seeded by name, so that adding other nodes changes nobody's route.
            Movement::Driven(map, driver, driving) => map.drive(
                driver,
                &driving,
                Time::ZERO + duration,
                seed.named("driving").named(&name),
            ),
        };
        Node { id: NodeId::from_index(index), name, group, trajectory, attachment }
    });
    Ok(Cast { nodes: nodes.collect(), groups, duration })
}

fn left_to_the_air(mobility: &Setting) -> Result<Place, Fault> {
    if mobility.text() == Some("physical") {
        return Ok(mobility.place().clone());
    }
    let fault = mobility.fault("`mobility` takes `{model: …}`, `{trace: FILE}` or `physical`");
    Err(fault.suggest(mobility.text().unwrap_or_default(), ["physical"]))
}

fn too_many(place: &Place) -> Fault {
    place.fault(format!("a scenario holds at most {MAX_NODES} nodes"))
}

fn check_name(name: &str, place: &Place) -> Result<(), Fault> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME && name.chars().all(allowed) {
        return Ok(());
    }
    Err(place.fault(format!("`{name}` cannot be a host name")).help(format!(
        "start with a letter or digit, and use at most {MAX_NAME} letters, digits, `-`, `_` and `.`"
    )))
}

fn numbered<'a>(movements: impl Iterator<Item = Movement<'a>>) -> Vec<Member<'a>> {
    movements.enumerate().map(|(index, movement)| (Some(index.to_string()), movement)).collect()
}

fn members<'a>(
    group: &document::Group,
    map: Option<&'a StreetMap>,
) -> Result<Vec<Member<'a>>, Fault> {
    let count = match &group.count {
        Some(count) if count.value > MAX_NODES as u64 => return Err(too_many(&count.place)),
        Some(count) => Some(Located { value: count.value as usize, place: count.place.clone() }),
        None => None,
    };
    let alike = |movement: &dyn Fn() -> Movement<'a>| match &count {
        Some(count) => numbered((0..count.value).map(|_| movement())),
        None => vec![(None, movement())],
    };
    let first = |mut members: Vec<Member<'a>>, what: &str| match &count {
        Some(count) if count.value > members.len() => {
            Err(count.fault(format!("there are only {} {what}", members.len())))
        }
        _ => {
            members.truncate(count.as_ref().map_or(usize::MAX, |count| count.value));
            Ok(members)
        }
    };
    let fixed = |point| Movement::Known(Trajectory::fixed(point));
    let streets = |place: &Place| {
        let fault = || place.fault("this needs a street map");
        map.ok_or_else(|| {
            fault().help("add `map: {generate: manhattan}` or `map: {file: city.osm}`")
        })
    };
    let mobility = group.mobility.as_ref().map(Setting::decode::<Located<Mobility>>).transpose()?;
    match (&group.at, &mobility) {
        (Some(at), Some(_)) => Err(at.fault("a node has either `at` or `mobility`, not both")),
        (None, None) => Ok(alike(&|| fixed(Point::default()))),
        (Some(at), None) => match (at.text(), at.items()) {
            (Some("intersections"), _) => {
                let map = streets(at.place())?;
                let subset = count.as_ref().and_then(|count| map.spread(count.value));
                let points = subset.unwrap_or_else(|| map.intersections());
                first(numbered(points.into_iter().map(fixed)), "intersections on the map")
            }
            (_, Some(places @ [head, ..])) if head.items().is_some() => {
                let points = places.iter().map(point).collect::<Result<Vec<_>, _>>()?;
                first(numbered(points.into_iter().map(fixed)), "places in `at`")
            }
            (_, Some(_)) => point(at).map(|point| alike(&|| fixed(point))),
            (text, None) => {
                let fault =
                    at.fault("`at` takes `[x, y]` in metres, a list of those, or `intersections`");
                let misspelt = text.and_then(|text| emud_world::nearest(text, ["intersections"]));
                Err(if misspelt.is_some() {
                    fault.help("did you mean `intersections`?")
                } else {
                    fault
                })
            }
        },
        (None, Some(mobility)) => match (mobility.model, &mobility.trace) {
            (Some(model), None) => {
                let (map, driving) = (streets(&mobility.place)?, driving(mobility)?);
                let driver = match model {
                    Model::Taxi => Driver::Taxi,
                    Model::Tourist => Driver::Tourist,
                };
                Ok(alike(&|| Movement::Driven(map, driver, driving)))
            }
            (None, Some(file)) => {
                if mobility.top_speed.is_some()
                    || mobility.turn_speed.is_some()
                    || mobility.pause.is_some()
                {
                    return Err(
                        mobility.fault("speeds and pauses are for a `model`; a trace has its own")
                    );
                }
                let traced = read_trace(&file.read()?)?.into_iter();
                first(
                    traced.map(|(id, path)| (Some(id), Movement::Known(path))).collect(),
                    "nodes in the trace",
                )
            }
            _ => Err(mobility.fault("`mobility` takes either a `model` or a `trace`")),
        },
    }
}

fn point(at: &Setting) -> Result<Point, Fault> {
    let [x, y]: [Located<f64>; 2] = at.decode()?;
    match [&x, &y].into_iter().find(|coordinate| coordinate.abs() > Point::LIMIT) {
        Some(far) => Err(far.fault(format!("a coordinate lies within {} m of 0", Point::LIMIT))),
        None => Ok(Point::new(x.value, y.value)),
    }
}

fn driving(mobility: &Mobility) -> Result<Driving, Fault> {
    let usual = Driving::default();
    let speed = |written: &Option<Located<Speed>>, usual: Speed| match written {
        Some(speed) if (0.1..=200.0).contains(&speed.0) => Ok(speed.value),
        Some(speed) => Err(speed.fault("a car's speed lies between 0.1m/s and 200m/s")),
        None => Ok(usual),
    };
    Ok(Driving {
        top_speed: speed(&mobility.top_speed, usual.top_speed)?,
        turn_speed: speed(&mobility.turn_speed, usual.turn_speed)?,
        pause: mobility.pause.as_ref().map_or(usual.pause, |pause| pause.value),
    })
}
