//! Sums, arithmetic and the filling of templates.

use shipdiff_syntax::flow::{Item, Key, Operator};

use super::{
    evaluator::{BYTES_PER_STEP, Evaluator, Scope, with_secret_path},
    text::{Hole, Text},
    value::{Shape, Value},
};

impl<'p> Evaluator<'p> {
    pub(super) fn sum(&mut self, scope: Scope<'p>, items: &[Item], hole: Hole) -> Value {
        let mut terms = Vec::with_capacity(items.len());
        for (item, value) in items.iter().zip(self.values(scope, items)) {
            match &value.shape {
                Shape::List(rounds) if item.key == Key::Spread => terms.extend(rounds.iter().cloned()),
                _ => terms.push(value),
            }
        }
        if let Some(sum) = terms.iter().try_fold(0_i64, |sum, term| sum.checked_add(term.as_number()?)) {
            return Value::from(Shape::Number(sum)).tainted(&self.taint_of_all(&terms));
        }
        if terms.iter().any(|term| matches!(term.shape, Shape::List(_) | Shape::Codes(_))) {
            let parts: Vec<_> =
                terms.iter().flat_map(|term| self.elements(term).unwrap_or_else(|| vec![term.clone()])).collect();
            return Value::list(parts);
        }
        if terms.iter().all(|term| term.as_text().is_none()) {
            return self.mix(&terms, hole);
        }
        self.join(&terms, b"", hole)
    }

    /// The parts as one text, with a hole for each that is not known.
    pub(super) fn join(&mut self, parts: &[Value], separator: &[u8], hole: Hole) -> Value {
        let (mixed, texts) = (self.mix(parts, hole), parts.iter().map(Value::to_text).collect::<Vec<_>>());
        let length: usize = texts.iter().map(|text| text.bytes.len() + separator.len()).sum();
        if !self.spend(length / BYTES_PER_STEP) {
            return mixed;
        }
        with_secret_path(Value::from(Text::join(&texts, separator)).tainted(&mixed.taint))
    }

    pub(super) fn binary(&mut self, operator: Operator, left: &Value, right: &Value, hole: Hole) -> Value {
        let mixed = self.mix([left, right], hole);
        let number = left.as_number().zip(right.as_number()).and_then(|(a, b)| match operator {
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => a.checked_div(b),
            Operator::Remainder => a.checked_rem(b),
            Operator::Xor => Some(a ^ b),
            Operator::And => Some(a & b),
        });
        match (number, operator, left.as_text()) {
            (Some(number), ..) => Value::from(Shape::Number(number)).tainted(&mixed.taint),
            // Python's paths.
            (_, Operator::Divide, text) if text.or(right.as_text()).is_some() => {
                self.join(&[left.clone(), right.clone()], b"/", hole)
            }
            (_, Operator::Remainder, Some(_)) => {
                let values = if let Shape::List(items) = &right.shape { items } else { std::slice::from_ref(right) };
                self.fill(left, "%s", values, hole).tainted(&mixed.taint)
            }
            _ => mixed,
        }
    }

    /// Puts the values in the places that `blank` marks in a template.
    pub(super) fn fill(&mut self, template: &Value, blank: &str, values: &[Value], hole: Hole) -> Value {
        let Some((text, readable)) = template.as_text().and_then(|text| Some((text, text.readable()?))) else {
            return template.clone();
        };
        if !self.spend(readable.len() / BYTES_PER_STEP) {
            return template.clone();
        }
        let mut parts = Vec::new();
        for (index, piece) in readable.splitn(values.len() + 1, blank).enumerate() {
            parts.extend(index.checked_sub(1).map(|previous| values[previous].clone()));
            parts.push(text.changed_to(text.bytes.slice_ref(piece.as_bytes())).into());
        }
        self.join(&parts, b"", hole).tainted(&template.taint)
    }
}
