//! Finds the members that a shape does not name.

use super::grammar::Shape;
use super::shapes::Shapes;
use crate::json::Node;

impl Shapes {
    /// Their paths, as `.list[0].member`. For shapes without `...` and `*` entries or choices between objects.
    pub fn unnamed(&self, name: &'static str, node: Node) -> Vec<String> {
        let mut paths = Vec::new();
        self.gather(&Shape::Named(name), node, "", &mut paths);
        paths
    }

    fn gather(&self, shape: &Shape, node: Node, path: &str, paths: &mut Vec<String>) {
        match shape {
            Shape::Literal(_) => {}
            Shape::Named(name) => {
                self.named.get(name).into_iter().for_each(|shape| self.gather(shape, node, path, paths))
            }
            Shape::Choice(choices) => choices.iter().for_each(|(shape, _)| self.gather(shape, node, path, paths)),
            Shape::Array(shape, _) => {
                for (index, item) in node.items().enumerate() {
                    self.gather(shape, item, &format!("{path}[{index}]"), paths);
                }
            }
            Shape::Object(named) => {
                for member in node.members() {
                    let path = format!("{path}.{}", member.key());
                    match named.iter().find(|known| known.key == member.key()) {
                        Some(known) => self.gather(&known.shape, member, &path, paths),
                        None => paths.push(path),
                    }
                }
            }
        }
    }
}
