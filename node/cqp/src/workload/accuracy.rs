//! Which of a user's queries a profile of a given accuracy foresees.

/// What bears on a query's place in a profile.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// About how many matches it has for each row wanted.
    pub(super) plenty: f64,
    /// On how many of the occasions that it is asked it has an answer, given all the data.
    pub(super) answers: usize,
}

/// For each query, the share of its answers that the profile covers: 0 leaves it out.
///
/// The profile takes the queries with the most matches first, until it covers the share `accuracy`
/// of the answers. The last one taken is perturbed, to cover only what is left of that share.
pub(super) fn coverage(queries: &[Candidate], accuracy: f64) -> Vec<f64> {
    let has_answers = queries.iter().any(|query| query.answers > 0);
    let weight = |query: &Candidate| if has_answers { query.answers as f64 } else { 1.0 };
    let mut order = Vec::from_iter(0..queries.len());
    order.sort_by(|a, b| queries[*b].plenty.total_cmp(&queries[*a].plenty));
    let mut left = accuracy * queries.iter().map(weight).sum::<f64>();
    let mut shares = vec![0.0; queries.len()];
    for place in order {
        if left <= 0.0 {
            break;
        }
        let weight = weight(&queries[place]);
        shares[place] = if weight <= left { 1.0 } else { left / weight };
        left -= weight;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covered(queries: [(f64, usize); 4], accuracy: f64) -> Vec<f64> {
        coverage(&queries.map(|(plenty, answers)| Candidate { plenty, answers }), accuracy)
    }

    #[test]
    fn a_profile_takes_the_most_plentiful_queries_until_it_has_its_share_of_the_answers() {
        let queries = [(0.1, 2), (9.0, 1), (0.5, 0), (3.0, 2)];
        assert_eq!(covered(queries, 0.0), [0.0; 4]);
        assert_eq!(covered(queries, 0.2), [0.0, 1.0, 0.0, 0.0]);
        assert_eq!(covered(queries, 0.4), [0.0, 1.0, 0.0, 0.5]);
        assert_eq!(covered(queries, 0.8), [0.5, 1.0, 1.0, 1.0]);
    }

    #[test]
    fn where_no_query_has_an_answer_it_takes_its_share_of_the_queries() {
        assert_eq!(covered([(1.0, 0), (2.0, 0), (3.0, 0), (4.0, 0)], 0.5), [0.0, 0.0, 1.0, 1.0]);
    }
}
