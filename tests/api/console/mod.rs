//! The console in Chromium, and the `kindling console` and `kindling demo` commands.

mod assets;
mod demo;
mod driver;
mod operate_screens;
mod proxy;
mod service_key;
mod try_screens;

/// Text with HTML and shell metacharacters, which the console must escape.
const MARKUP: &str = "<img src=x onerror=alert(1)>'\"$(id)";
