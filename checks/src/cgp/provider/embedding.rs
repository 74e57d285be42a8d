//! The vector space that a provider declares.

use super::survey::Survey;
use crate::json::Node;

const MAX_DIMENSIONS: usize = 65_536;

/// Read from the right, since a model's name may have a slash in it.
pub fn dimensions(fingerprint: Node) -> Option<usize> {
    let parts: Vec<_> = fingerprint.str()?.split('/').collect();
    let is_number = |part: &&&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let number = parts[1..].iter().rev().take(2).rfind(is_number)?;
    number.parse().ok().filter(|_| !parts.contains(&""))
}

pub fn declared_dimensions(survey: &Survey) -> Option<usize> {
    dimensions(survey.capability("embeddings_fingerprint")).filter(|count| *count <= MAX_DIMENSIONS)
}

/// It suits any normalisation.
pub fn unit_vector(length: usize) -> Vec<f64> {
    (0..length).map(|index| if index == 0 { 1.0 } else { 0.0 }).collect()
}

pub fn fitting_vector(survey: &Survey) -> Option<Vec<f64>> {
    declared_dimensions(survey).map(unit_vector)
}
