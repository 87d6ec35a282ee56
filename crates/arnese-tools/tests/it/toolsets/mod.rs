//! The browser and the computer. The ignored tests need Chromium or Xvfb.

mod chromium;
mod containment;
mod fake;
mod model;
mod odd_pages;
mod runner;
mod site;
mod xvfb;
