//! What the maps are told of buildings, antennas and jammers.

use emud_medium::{LinkBudget, Slopes, gain_off_axis};
use emud_report::{Aim, AntennaRecord, Coverage};
use emud_scenario::{Direction, Group, Scenario};
use emud_world::{NetworkId, Point};

/// The degrees between the gains that a map is given.
const ANGLE_STEP: usize = 2;

/// There is none where a disk round each node tells it all.
pub(super) fn of(scenario: &Scenario) -> Option<Coverage> {
    let radios = || scenario.interfaces.iter().filter(|it| it.network.is_default());
    let antennas = Vec::from_iter(scenario.groups.iter().filter_map(|it| antenna(scenario, it)));
    let jammers = Vec::from_iter(radios().filter(|it| it.jammer.is_some()).map(|it| it.node));
    if scenario.buildings.is_none() && antennas.is_empty() && jammers.is_empty() {
        return None;
    }
    let budget = radios().find_map(|radio| LinkBudget::of(&radio.sending));
    let path = |is_obstructed| {
        budget.as_ref().map_or([0.0, 20.0, Point::LIMIT, 20.0], |budget| {
            let Slopes { at_one_metre, near, knee, far } = budget.slopes(is_obstructed);
            [at_one_metre, near, knee.min(Point::LIMIT), far]
        })
    };
    let walls = budget.as_ref().and_then(|budget| budget.walls);
    Some(Coverage {
        buildings: scenario.buildings.as_ref().map(|it| it.all().to_vec()).unwrap_or_default(),
        ground: scenario.ground.unwrap_or(0.0),
        paths: [path(false), path(true)],
        walls: walls.map_or([0.0; 2], |walls| [walls.loss.0, walls.per_metre.0]),
        antennas,
        jammers,
    })
}

fn antenna(scenario: &Scenario, group: &Group) -> Option<AntennaRecord> {
    let radio = scenario.interface_on(*group.members.first()?, NetworkId::DEFAULT)?;
    let antenna = radio.antenna.as_ref()?;
    let gain = |degrees: i32| {
        let across = if degrees > 180 { degrees - 360 } else { degrees };
        (10.0 * gain_off_axis(antenna, [across.into(), -antenna.tilt])).round() / 10.0
    };
    let aim = match antenna.direction {
        Direction::Compass(degrees) => Aim::Compass(degrees),
        Direction::Ahead => Aim::Ahead,
        Direction::Node(node) => Aim::Node(node),
        Direction::Place(place) => Aim::Place(place.point),
    };
    let gains = (0..360).step_by(ANGLE_STEP).map(gain).collect();
    Some(AntennaRecord { nodes: group.members.clone(), gains, aim })
}
