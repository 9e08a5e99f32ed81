//! CEL as cel-go evaluates it for the Go operator, with bounds on time and memory.
//!
//! No error here quotes a document's values: it may be a Secret, and it may be huge.

mod error;
mod library;
mod meter;
mod projection;
mod re2;
mod rewrite;
mod tree;

use std::time::Instant;

use cel::{
    Context, IdedExpr, Value,
    common::{
        types::CelInt,
        value::{CowVal, Val},
    },
    context::VariableResolver,
};
use fleet_resources::text::clip;

pub use self::{
    error::{CompileError, EvaluationError, Limit},
    projection::Projection,
    tree::{Node, ParseError, parse},
};

const MAX_EXPRESSION_BYTES: usize = 16 << 10;

pub struct Expression {
    program: IdedExpr,
    /// Every path in the variables that the expression can read.
    pub paths: Vec<projection::Path>,
    /// Whether the expression is one path and nothing else.
    pub is_path: bool,
}

impl Expression {
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, CompileError> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(CompileError::TooLong(MAX_EXPRESSION_BYTES));
        }
        let env = library::env()?;
        let parser = env.parser().enable_ident_escape_syntax(true);
        let (mut program, positions) = parser.parse_with_source_info(source).map_err(|failure| {
            // After a syntax error the parser also complains about the rest, always at 1:1, which helps nobody.
            let syntax_error = failure.errors.iter().find(|error| error.msg.starts_with("Syntax error"));
            match syntax_error.or(failure.errors.first()) {
                Some(error) => {
                    CompileError::Syntax { line: error.pos.0, column: error.pos.1, message: clip(&error.msg, 200) }
                }
                None => CompileError::NotAnExpression,
            }
        })?;
        let paths = projection::paths(&program);
        let is_path = projection::path(&program).is_some();
        if let Err((node, problem)) = rewrite::rewrite(&mut program, variables, env) {
            let offset = positions.offset_for(node).map_or(0, |(start, _)| start as usize);
            let before = &source[..source.floor_char_boundary(offset)];
            let line = before.matches('\n').count() + 1;
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            return Err(CompileError::Invalid { line, column, problem });
        }
        Ok(Self { program, paths, is_path })
    }
}

/// The variables of an evaluation. They are borrowed: binding a copy of the document would cost
/// more than all the expressions together.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub document: &'a tree::Document<'a>,
    pub item: Option<&'a (dyn Val + 'a)>,
    pub page: i64,
    pub deadline: Instant,
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        match variable {
            "self" => Some(CowVal::Borrowed(&*self.document.root)),
            "item" => Some(CowVal::Borrowed(self.item.unwrap_or(&tree::NULL))),
            "page" => Some(CowVal::owned(CelInt::from(self.page))),
            _ => None,
        }
    }
}

impl Scope<'_> {
    /// Hands the result to `read`, since it may borrow from the evaluation.
    pub fn evaluate<R>(&self, expression: &Expression, read: impl FnOnce(&dyn Val) -> R) -> Result<R, EvaluationError> {
        let mut context = Context::with_env(library::env()?);
        context.set_variable_resolver(self);
        meter::start(self.document.weight, self.deadline);
        let result = Value::resolve_val(&expression.program, &context);
        // `||` and `exists` can swallow the error, so the meter itself is asked.
        meter::check().map_err(EvaluationError::Exceeded)?;
        Ok(read(&*result?))
    }
}

#[cfg(test)]
mod tests;
