//! The browser and the computer. Tests in `chromium`, `containment` and `xvfb` need those programs.

mod chromium;
mod containment;
mod fake;
mod model;
mod runner;
mod site;
mod xvfb;
