//! Tests of each check, against the example providers in this process and on a simulated clock.

mod cgp;
mod changes;
mod distant;
mod in_flight;
mod layout;
mod link;
mod mcp;
mod outcome;
mod schema;
mod shapes;
