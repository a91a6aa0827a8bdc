//! Joins that take time. The harness runs a job at once, so here a lone node is driven by hand.

use emud_core::AnswerStatus::{Complete, Failed};
use emud_core::{Answer, Job, Output, Roster, Stack};
use emud_world::{NodeId, Time};

use crate::stage::{CQP, Stage, numbers};

struct Bench {
    stack: Stack,
    now: Time,
    jobs: Vec<Job>,
    answers: Vec<Answer>,
}

impl Bench {
    /// A node with 300 rows, asked at time 0 for a join that is too long for a handler.
    fn asked(time: &str) -> Self {
        let text = "nodes: {car: {at: [0, 0], protocols: {cqp: {data: {t: t.csv}}}}}";
        let stage = Stage::new(text, &[("t.csv", &numbers(0..300))]);
        let mut roster = Roster::prepare(&stage.scenario, CQP, || Ok(Vec::new())).unwrap();
        let mut stack = Stack::new(roster.nodes.remove(&NodeId(0)).unwrap(), 1, CQP).unwrap();
        stack.start(Time::ZERO);
        let query = format!("SELECT a.n FROM t a, t b WHERE a.n + b.n < 1 TIME {time}");
        stack.handle_ask(Time::ZERO, "cqp", "q", &query);
        Self { stack, now: Time::ZERO, jobs: Vec::new(), answers: Vec::new() }
    }

    fn wait_until(&mut self, seconds: f64) {
        let until = Time::from_seconds(seconds);
        while self.stack.next_timeout() <= until {
            let due = self.stack.next_timeout();
            self.stack.handle_timeout(due);
        }
        self.now = until;
        while let Some(output) = self.stack.poll() {
            match output {
                Output::Job(job) => self.jobs.push(job),
                Output::Answer { answer, .. } => self.answers.push(*answer),
                _ => {}
            }
        }
    }

    fn finish_job_at(&mut self, seconds: f64) {
        self.wait_until(seconds);
        let (id, result) = self.jobs.remove(0).run().unwrap();
        self.stack.handle_job(self.now, id, result);
        self.wait_until(seconds);
    }
}

#[test]
fn a_join_that_outlasts_the_deadline_and_the_grace_is_cancelled_and_fails() {
    for survey_ends in [false, true] {
        let mut bench = Bench::asked("1s");
        if survey_ends {
            bench.finish_job_at(0.5);
        }
        bench.wait_until(2.99);
        assert_eq!((bench.answers.len(), bench.jobs.len()), (0, 1));
        bench.wait_until(3.0);
        let [answer] = &bench.answers[..] else { panic!("{:?}", bench.answers) };
        assert_eq!(answer.status, Failed);
        assert!(answer.error.as_ref().unwrap().contains("not done 2s after the deadline"));
        assert!(bench.jobs.remove(0).run().is_none());
    }
}

#[test]
fn a_join_that_ends_within_the_grace_is_answered_even_with_no_time() {
    let mut bench = Bench::asked("0s");
    bench.finish_job_at(0.5);
    bench.finish_job_at(1.5);
    bench.wait_until(9.0);
    let [answer] = &bench.answers[..] else { panic!("{:?}", bench.answers) };
    assert_eq!((answer.status, answer.rows.len()), (Complete, 1));
}
