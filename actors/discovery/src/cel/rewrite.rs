//! Walks a parsed expression once: finds names that do not exist, which the CEL crate would
//! notice only for some device, and wraps operands in the functions of the meter and the library.

use std::sync::Arc;

use cel::{
    Context, Env, ExecutionError, IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators},
};

use super::{
    error::InvalidNode,
    library::{AS_INT, MATCHES, OR_EMPTY},
    meter::{CHARGE, COUNT, FACTOR, SCALED, SQUARED},
};

/// Calls that neither copy nor walk their operands.
const FREE: [&str; 9] = [
    operators::CONDITIONAL,
    operators::LOGICAL_AND,
    operators::LOGICAL_OR,
    operators::LOGICAL_NOT,
    operators::NOT_STRICTLY_FALSE,
    operators::INDEX,
    operators::OPT_INDEX,
    operators::OPT_SELECT,
    "size",
];
const ARITHMETIC: [&str; 5] =
    [operators::ADD, operators::SUBSTRACT, operators::MULTIPLY, operators::DIVIDE, operators::MODULO];

/// The ID of the first invalid node, and what is wrong with it.
type Problem = (u64, InvalidNode);

pub fn rewrite(expression: &mut IdedExpr, variables: &[&str], env: Arc<Env>) -> Result<(), Problem> {
    let variables = variables.iter().map(|name| (*name).to_owned()).collect();
    Rewriter { probe: Context::with_env(env), variables }.visit(expression)
}

struct Rewriter {
    /// Has no variables, and so tells what the library itself defines.
    probe: Context<'static, 'static>,
    variables: Vec<String>,
}

fn wrap(expression: &mut IdedExpr, function: &str) {
    let call = CallExpr { func_name: function.to_owned(), target: None, args: vec![std::mem::take(expression)] };
    expression.expr = Expr::Call(call);
}

/// The accumulator of a macro is left bare: the CEL crate appends to it in place only then.
fn is_accumulator(expression: &IdedExpr) -> bool {
    matches!(&expression.expr, Expr::Ident(name) if name.starts_with('@'))
}

/// In cel-go, each selection after an optional one is optional too.
fn is_optional_chain(expression: &IdedExpr) -> bool {
    match &expression.expr {
        Expr::Select(select) => !select.test && is_optional_chain(&select.operand),
        Expr::Call(call) if call.func_name == operators::INDEX => call.args.first().is_some_and(is_optional_chain),
        Expr::Call(call) => [operators::OPT_SELECT, operators::OPT_INDEX].contains(&call.func_name.as_str()),
        _ => false,
    }
}

impl Rewriter {
    fn is_defined(&self, expr: Expr) -> bool {
        !matches!(self.probe.resolve(&IdedExpr { id: 0, expr }), Err(ExecutionError::UndeclaredReference(_)))
    }

    fn has_function(&self, name: &str, member: bool) -> bool {
        let target = member.then(|| Box::new(IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::Null) }));
        self.is_defined(Expr::Call(CallExpr { func_name: name.to_owned(), target, args: Vec::new() }))
    }

    fn visit(&mut self, expression: &mut IdedExpr) -> Result<(), Problem> {
        let id = expression.id;
        match &mut expression.expr {
            Expr::Ident(name) if self.variables.contains(name) || self.is_defined(Expr::Ident(name.clone())) => Ok(()),
            Expr::Ident(name) => Err((id, InvalidNode::Undeclared(name.clone()))),
            Expr::Literal(_) => Ok(()),
            Expr::Select(select) if !select.test && is_optional_chain(&select.operand) => {
                let field = IdedExpr { id, expr: Expr::Literal(LiteralValue::String(select.field.clone().into())) };
                let args = vec![std::mem::take(&mut *select.operand), field];
                expression.expr =
                    Expr::Call(CallExpr { func_name: operators::OPT_SELECT.to_owned(), target: None, args });
                self.visit(expression)
            }
            Expr::Select(select) => {
                self.visit(&mut select.operand)?;
                if select.test {
                    wrap(&mut select.operand, OR_EMPTY);
                }
                Ok(())
            }
            Expr::List(list) => list.elements.iter_mut().try_for_each(|element| self.charge(element, CHARGE)),
            Expr::Map(map) => map.entries.iter_mut().try_for_each(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => {
                    self.charge(&mut entry.key, CHARGE)?;
                    self.charge(&mut entry.value, CHARGE)
                }
                EntryExpr::StructField(_) => Err((id, InvalidNode::FieldInMap)),
            }),
            Expr::Call(call) => self.visit_call(id, call),
            Expr::Comprehension(comprehension) => self.visit_comprehension(comprehension),
            Expr::Struct(_) | Expr::Unspecified => Err((id, InvalidNode::Message)),
        }
    }

    fn charge(&mut self, operand: &mut IdedExpr, function: &str) -> Result<(), Problem> {
        self.visit(operand)?;
        let is_plain_literal = matches!(operand.expr, Expr::Literal(_)) && function == CHARGE;
        if !is_plain_literal && !is_accumulator(operand) {
            wrap(operand, function);
        }
        Ok(())
    }

    fn visit_comprehension(&mut self, comprehension: &mut ComprehensionExpr) -> Result<(), Problem> {
        let ComprehensionExpr { iter_range, iter_var, accu_var, accu_init, loop_cond, loop_step, result, .. } =
            comprehension;
        self.charge(iter_range, CHARGE)?;
        self.charge(accu_init, CHARGE)?;
        let outer = self.variables.len();
        self.variables.extend([iter_var.clone(), accu_var.clone()]);
        [loop_cond, loop_step, result].into_iter().try_for_each(|part| self.visit(part))?;
        self.variables.truncate(outer);
        Ok(())
    }

    fn visit_call(&mut self, id: u64, call: &mut CallExpr) -> Result<(), Problem> {
        // In `math.abs(x)`, `math` is a namespace and must not be looked up as a variable.
        if let Some(IdedExpr { expr: Expr::Ident(namespace), .. }) = call.target.as_deref()
            && !self.variables.contains(namespace)
            && ["math", "sets", "regex", "lists", "strings", "optional", "cel"].contains(&namespace.as_str())
        {
            call.func_name = format!("{namespace}.{}", call.func_name);
            call.target = None;
        }
        if call.func_name == "matches" {
            call.args.splice(..0, call.target.take().map(|target| *target));
            MATCHES.clone_into(&mut call.func_name);
        }
        let name = call.func_name.as_str();
        let is_operator = !name.starts_with(|first: char| first.is_ascii_alphabetic());
        if !is_operator && !self.has_function(name, call.target.is_some()) {
            return Err((id, InvalidNode::Undeclared(name.to_owned())));
        }
        let accumulates = call.args.first().is_some_and(is_accumulator);
        let mut operands = call.target.as_deref_mut().into_iter().chain(&mut call.args);
        if FREE.contains(&name) || accumulates {
            return operands.try_for_each(|operand| self.visit(operand));
        }
        for (position, operand) in operands.enumerate() {
            let function = match (name, position) {
                ("replace" | "join", 0) => SCALED,
                ("replace", 2) | ("join", 1) => FACTOR,
                ("distinct", 0) => SQUARED,
                ("lists.range" | "split", 0) => COUNT,
                _ => CHARGE,
            };
            self.charge(operand, function)?;
        }
        let is_integer = |operand: &IdedExpr| matches!(operand.expr, Expr::Literal(LiteralValue::Int(_)));
        if ARITHMETIC.contains(&name) && call.args.iter().any(is_integer) {
            call.args.iter_mut().filter(|operand| !is_integer(operand)).for_each(|operand| wrap(operand, AS_INT));
        }
        Ok(())
    }
}
