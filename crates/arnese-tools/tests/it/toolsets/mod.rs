//! The browser and the computer. Tests in `chromium` and `xvfb` need those programs.

mod chromium;
mod fake;
mod model;
mod runner;
mod site;
mod xvfb;
