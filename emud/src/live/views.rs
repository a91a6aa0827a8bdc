//! What the page and `emud ps` are told of the run. `docs/web.md` describes each.

use std::path::PathBuf;

use emud_medium::{Conditions, Silence};
use emud_report::{Dropped, Evidence, Volume, files};
use emud_scenario::{Node, Scenario, Secrets};
use emud_world::{Fault, NodeId, Time};
use serde_json::{Value, json};

use super::board::Sent;
use super::links::state_of;
use super::messages::Member;
use super::{Lab, lock};
use crate::results::log_tail;
use crate::setting;

fn protocols(scenario: &Scenario, node: NodeId) -> Vec<String> {
    scenario.group_of(node).protocols.keys().map(|name| name.value.clone()).collect()
}

impl Lab {
    pub(super) fn log(&self, node: &str) -> PathBuf {
        self.folder.join(files::log(node))
    }

    /// Those of the scenario, and of the live events so far.
    pub(super) fn secrets(&self) -> Secrets {
        self.editions.latest().scenario.secrets()
    }

    pub(super) fn members(&self, now: Time) -> Vec<Member> {
        let scenario = &*self.editions.latest().scenario.clone();
        let conditions = Conditions::at(scenario, now);
        let secrets = scenario.secrets();
        let member = |Node { id, name, .. }: &Node| {
            let command = scenario.group_of(*id).command.iter();
            let command = command.map(|command| secrets.hide(&command.to_string()));
            Member {
                name: name.clone(),
                address: id.address().to_string(),
                state: state_of(&conditions, *id).into(),
                runs: protocols(scenario, *id).into_iter().chain(command).collect(),
            }
        };
        scenario.nodes.iter().map(member).collect()
    }

    pub(super) fn scene(&self) -> Value {
        let (edition, run) = (self.editions.latest(), self.describe());
        let scenario = &*edition.scenario;
        let mut evidence = Evidence { elapsed: scenario.duration, ..Evidence::default() };
        setting::describe(scenario, &edition.links, &mut evidence);
        let mut scene = emud_report::recording(&evidence);
        for (node, own) in scene["nodes"].as_array_mut().into_iter().flatten().zip(&scenario.nodes)
        {
            node["group"] = json!(*scenario.group_of(own.id).name);
            node["address"] = json!(own.id.address());
            node["protocols"] = json!(protocols(scenario, own.id));
        }
        scene["name"] = json!(run.name);
        scene["backend"] = json!(run.backend);
        scene["revision"] = json!(edition.number);
        scene["credit"] = json!(evidence.map_credit);
        scene["medium"] = json!(evidence.medium_settings);
        scene
    }

    pub(super) fn state(&self) -> Value {
        let (edition, now) = self.present();
        let conditions = Conditions::at(&edition.scenario, now);
        let links: Vec<u32> = self.with_links(&edition, now, |up| {
            let thousandths = |loss: f64| (loss * 1000.0).round() as u32;
            let lossy = up.iter().map(|(ends, link)| (ends, link.map_or(0.0, |link| link.loss.0)));
            lossy.flat_map(|((from, to), loss)| [from.0, to.0, thousandths(loss)]).collect()
        });
        let silent = |is_paused: bool| {
            let own = conditions
                .silent()
                .iter()
                .filter(move |(_, why)| (**why == Silence::Paused) == is_paused);
            Vec::from_iter(own.map(|(node, _)| *node))
        };
        let (delivered, dropped) = *lock(&self.board.fates);
        let dropped = dropped.map(|Dropped { loss, queue, collision, .. }| {
            json!({"loss": loss, "queue": queue, "collision": collision})
        });
        let Sent { by_node, by_pair } = &*lock(&self.board.sent);
        let pairs =
            by_pair.iter().flat_map(|([from, to], bytes)| [from.0.into(), to.0.into(), *bytes]);
        let Volume { frames, bytes } = by_node.iter().copied().sum();
        json!({
            "time": now.seconds(),
            "revision": edition.number,
            "links": links,
            "cut": Vec::from_iter(conditions.cut().iter().flat_map(|(a, b)| [a, b])),
            "down": silent(false),
            "paused": silent(true),
            "sent": Vec::from_iter(by_node.iter().map(|own| own.bytes)),
            "pairs": Vec::from_iter(pairs),
            "frames": frames,
            "bytes": bytes,
            "answers": self.answers.count(),
            "delivered": delivered,
            "dropped": dropped,
        })
    }

    pub(super) fn node(&self, name: &str) -> Result<Value, Fault> {
        let (edition, now) = self.present();
        let scenario = &*edition.scenario;
        let id = scenario.find(name)?;
        let place = |node| scenario.node(node).trajectory.position(now);
        let hears: Vec<Value> = self.with_links(&edition, now, |up| {
            let heard = up.iter().filter(|((_, to), _)| *to == id).map(|((from, _), link)| {
                let (name, distance) = (&scenario.node(*from).name, place(*from).distance(place(id)));
                json!({"name": name, "distance": distance, "loss": link.map_or(0.0, |link| link.loss.0)})
            });
            heard.collect()
        });
        let Volume { frames, bytes } = lock(&self.board.sent).by_node[id.index()];
        let log = scenario.secrets().hide(&log_tail(&self.log(name)));
        Ok(json!({
            "name": name,
            "group": *scenario.group_of(id).name,
            "address": id.address(),
            "position": [place(id).x, place(id).y],
            "state": state_of(&Conditions::at(scenario, now), id),
            "protocols": protocols(scenario, id),
            "frames": frames,
            "bytes": bytes,
            "hears": hears,
            "log": Vec::from_iter(log.lines()),
        }))
    }
}
