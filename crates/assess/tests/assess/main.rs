mod effects;
mod facts;
mod loading;
mod other_files;
mod repeatable;
mod support;
