//! Lists, loops and slices.

use std::ops::Range;

use shipdiff_syntax::flow::{Item, Key, Node, NodeId};

use super::{
    evaluator::{BYTES_PER_STEP, Binding, Evaluator, MAX_ELEMENTS, Scope},
    taint::{Marks, Taint},
    text::{Hole, Text},
    value::{Shape, Value, element_at},
};

/// How many elements stand for all, where it is not known which is taken.
const MAX_ALTERNATIVES: usize = 16;
/// This many numbers could be the codes of a text.
const MIN_STORED_NUMBERS: usize = 8;

impl<'p> Evaluator<'p> {
    pub(super) fn list(&mut self, scope: Scope<'p>, items: &[Item]) -> Value {
        let mut values = Vec::with_capacity(items.len());
        for (item, value) in items.iter().zip(self.values(scope, items)) {
            match item.key {
                Key::Spread => values.extend(self.elements(&value).unwrap_or_else(|| vec![value])),
                _ => values.push(value),
            }
        }
        let is_stored = values.len() >= MIN_STORED_NUMBERS && values.iter().all(|value| value.as_number().is_some());
        Value::list(values).tainted(&Taint::of(if is_stored { Marks::STORED } else { Marks::empty() }))
    }

    /// All the elements, if they are known and few.
    pub(super) fn elements(&mut self, sequence: &Value) -> Option<Vec<Value>> {
        let length = match &sequence.shape {
            Shape::List(items) => items.len(),
            Shape::Codes(codes) => codes.len(),
            Shape::Text(text) if !text.has_holes => text.bytes.len(),
            _ => return None,
        };
        if length > MAX_ELEMENTS || !self.spend(length / 4) {
            return None;
        }
        let stored = sequence.taint.only(Marks::STORED);
        (0..length).map(|index| Some(element_at(&sequence.shape, index)?.tainted(&stored))).collect()
    }

    /// What any one element may be.
    pub(super) fn any_element(&mut self, sequence: &Value, hole: Hole) -> Value {
        let unknown = Value::unknown(hole, self.taint_of_elements(sequence).of_one());
        match &sequence.shape {
            Shape::List(items) => items.iter().take(MAX_ALTERNATIVES).cloned().fold(unknown, Value::or),
            _ => unknown,
        }
    }

    pub(super) fn element(&mut self, scope: Scope<'p>, node: NodeId, sequence: NodeId, hole: Hole) -> Value {
        let bound = self.bindings(scope).find_map(|binding| match binding {
            Binding::Element(element, value) if *element == node => Some(value.clone()),
            _ => None,
        });
        bound.unwrap_or_else(|| {
            let sequence = self.value(scope, sequence);
            self.any_element(&sequence, hole)
        })
    }

    /// `nodes` start with the loop's element.
    pub(super) fn each(&mut self, scope: Scope<'p>, nodes: Range<NodeId>, value: NodeId, hole: Hole) -> Value {
        let Node::Element(sequence) = scope.flow.node(nodes.start) else { return Value::default() };
        let sequence = self.value(scope, sequence);
        let Some(elements) = self.elements(&sequence).filter(|elements| !elements.is_empty()) else {
            let any = self.value(scope, value);
            return Value::unknown(hole, self.taint_of(&any).of_all());
        };
        let mut rounds = Vec::with_capacity(elements.len());
        for element in elements {
            let frame = self.enter(nodes.clone(), scope.frame, Binding::Element(nodes.start, element));
            rounds.push(self.value(Scope { frame, ..scope }, value));
        }
        Value::list(rounds).tainted(&sequence.taint.only(Marks::STORED))
    }

    /// `bounds` are the start, the end and the step. Negative ones count from the end.
    pub(super) fn slice(&mut self, sequence: &Value, bounds: [Option<i64>; 3], hole: Hole) -> Value {
        let unknown = self.mix([sequence], hole);
        let range = |length: usize| {
            let place =
                |bound: i64| (if bound < 0 { bound + length as i64 } else { bound }).clamp(0, length as i64) as usize;
            let (start, end) = (place(bounds[0]?), place(bounds[1]?));
            Some(start..end.max(start))
        };
        let sliced = match (&sequence.shape, bounds[2]) {
            (_, Some(-1)) => self.reversed(sequence),
            (Shape::Text(text), Some(1)) if !text.has_holes => {
                range(text.bytes.len()).map(|range| text.changed_to(text.bytes.slice(range)).into())
            }
            (Shape::Codes(codes), Some(1)) => range(codes.len()).map(|range| Shape::Codes(codes.slice(range)).into()),
            (Shape::List(items), Some(1)) if self.spend(items.len() / 4) => {
                range(items.len()).map(|range| Value::list(items[range].to_vec()))
            }
            _ => None,
        };
        sliced.map_or(unknown.clone(), |sliced| sliced.tainted(&unknown.taint.only(Marks::all())))
    }

    /// A text that is read backwards counts as decoded.
    pub(super) fn reversed(&mut self, sequence: &Value) -> Option<Value> {
        if let Some(text) = sequence.constant() {
            let bytes = self.spend(text.bytes.len() / BYTES_PER_STEP).then(|| text.bytes.iter().rev().copied())?;
            return Some(Text { is_buffer: text.is_buffer, ..Text::decoded(bytes.collect::<Vec<_>>()) }.into());
        }
        let mut elements = self.elements(sequence)?;
        elements.reverse();
        if elements.iter().all(|element| element.constant().is_some_and(|text| text.bytes.len() == 1)) {
            elements = elements.iter().map(|letter| Text::decoded(letter.to_text().bytes).into()).collect();
        }
        Some(Value::list(elements))
    }
}
