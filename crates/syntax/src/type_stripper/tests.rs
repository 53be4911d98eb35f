use oxc::allocator::Allocator;
use proptest::prelude::*;

use super::{cursor::Cursor, strip::syntax_tree};

/// The rewritten text without its blanks.
fn stripped(source: &str) -> Option<String> {
    syntax_tree(&Allocator::default(), source).ok()?;
    let mut cursor = Cursor::new(source);
    cursor.program()?;
    Some(cursor.rewritten().split_whitespace().collect())
}

const CASES: [(&str, &str); 22] = [
    ("function f<T: {+a: 1}>(this: T, a?: ?T, b: T[] = g()): void %checks {}", "functionf(a,b=g()){}"),
    ("export type A<-T = *> = {| [string]: (T, b?: 'é') => void, ...| B | C |}\n(run())", ";(run())"),
    (
        "import type A from 'a'; import type from 'b'; import {type B, type as c} from 'c'",
        ";importtypefrom'b';import{typeasc}from'c'",
    ),
    ("const a = ((b(): any): Array<Array<?string=>void>>), c: Map<A,B>= d as const", "consta=((b())),c=d"),
    ("f = async <T>(a: T): Promise<{\n b: T }> => run(a)", "f=async(a)=>run(a)"),
    ("x = a ? (b) : c => run(c)", "x=a?(b):c=>run(c)"),
    ("x = a ? (b): T => run(b) : d", "x=a?(b)=>run(b):d"),
    (
        "a: for (const b: T of c) switch (b) { case (d): run(); default: run() }",
        "a:for(constbofc)switch(b){case(d):run();default:run()}",
    ),
    (
        "class A<T> extends B<T> implements C, D { static +a: T = run(); #b: T; get c(): T {} }",
        "classAextendsB{statica=run();#b;getc(){}}",
    ),
    (
        "f<T>(a); a < run(b) > (c); a < component(b) > (c); a < b >> (c)",
        "f(a);a<run(b)>(c);a<component(b)>(c);a<b>>(c)",
    ),
    ("type\nA = run(); declare\nvar b = run()", "typeA=run();declarevarb=run()"),
    ("if (a) /(b: T)/.test('(c: T)', `(d: T)${(e: T)}`)", "if(a)/(b:T)/.test('(c:T)',`(d:T)${(e)}`)"),
    ("x = <A<T> b='\\' c={(d: T)}>(it's: T) // {run()}<e-f/></A>", "x=<Ab='\\'c={(d)}>(it's:T)//{run()}<e-f/></A>"),
    ("export enum A of string { B = 'b', ... }", "exportvarA={B:'b',}"),
    ("component A('b-c' as d: T = run(), ...e: P) renders? F { run() }", "functionA(d=run(),...e){run()}"),
    ("export hook useA<T>(b: T): void { run() }", "exportvaruseA=(b)=>{run()}"),
    ("match (a()) { B.C | 'd' if (run()) => { run() } _ => {} }", "if(a()){;if(run()){run()};{}}"),
    ("x = match (a()) { [const b] if (run()) => run(b), _ => 1 }", "x=match(a(),(run()),run(b),1)"),
    ("declare module 'a' { declare export default class B { static c(): void } } run()", ";run()"),
    ("declare var a: typeof b\nrun()", ";run()"),
    ("export opaque type A: string = string; interface B extends C<D> { e(): F }", ";;"),
    ("x = {a<T>(b: T): T { run() }, get: (c: T), [run()]: 1}", "x={a(b){run()},get:(c),[run()]:1}"),
];

#[test]
fn types_go_and_what_runs_stays() {
    for (flow, expected) in CASES {
        assert_eq!(stripped(flow).as_deref(), Some(expected), "{flow}");
    }
}

#[test]
fn code_where_a_type_belongs_is_refused() {
    let deep = format!("let a: {}", "Array<".repeat(5000));
    let doubtful = format!("x = {}1{}", "a ? (b): c => (".repeat(60), ")".repeat(60));
    for flow in [
        "type A = run();",
        "let a: {b: run()};",
        "declare var a: T = run();",
        "declare module a { run() }",
        "enum A { B = run() }",
        "x = match (a) { run() => 1 }",
        "enum A {}\n/'/; run() //'",
        &deep,
        &doubtful,
    ] {
        assert_eq!(stripped(flow), None, "{flow}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn spliced_sources_never_panic(a in 0..CASES.len(), b in 0..CASES.len(), cut in 0..90_usize, from in 0..90_usize) {
        let (head, tail) = (CASES[a].0, CASES[b].0);
        stripped(&format!("{}{}", &head[..head.floor_char_boundary(cut)], &tail[tail.floor_char_boundary(from)..]));
    }
}
