fn main() {
    // These are embedded by macros, which do not notice a new file.
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=web/static");
}
