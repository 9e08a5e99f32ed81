//! The functions and macros: the CEL crate's own, and those of cel-go that it lacks.

use std::{
    cell::RefCell,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{
    DeclarationError, Env, ExecutionError, IdedExpr,
    common::{
        ast::{ComprehensionExpr, Expr, ListExpr, LiteralValue},
        functions::Function,
        types::{
            CelBool, CelDouble, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE, INT_TYPE, LIST_TYPE,
            STRING_TYPE,
        },
        value::{CowVal, Val},
    },
    extensions,
    parser::Macro,
};
use regex::{Regex, RegexBuilder};

use super::{
    error::LibraryError,
    meter::{self, Answer, Arguments, only},
    re2,
    tree::{NODE_WEIGHT, Node},
};

/// Makes `has(x.f)` false for a null `x`, as in cel-go.
pub const OR_EMPTY: &str = "@or_empty";
/// Lets a document's number, which is a double, meet an integer literal: `item.port + 1`.
pub const AS_INT: &str = "@as_int";

/// Stands in for the CEL crate's `matches`, which does not read patterns as RE2 does.
pub const MATCHES: &str = "@matches";

pub fn env() -> Result<Arc<Env>, LibraryError> {
    static ENV: LazyLock<Result<Arc<Env>, LibraryError>> =
        LazyLock::new(|| build().map(Arc::new).map_err(|error| LibraryError(error.to_string())));
    ENV.clone()
}

fn build() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib().with_optional_support(true);
    for extension in [extensions::strings, extensions::lists, extensions::math] {
        extension(&mut env)?;
    }
    let texts = |count| (0..count).map(|_| STRING_TYPE).collect::<Vec<_>>();
    let functions: [(&str, Vec<_>, Function); 16] = [
        (meter::CHARGE, vec![DYN_TYPE], meter::charge),
        (meter::FACTOR, vec![DYN_TYPE], meter::factor),
        (meter::SCALED, vec![DYN_TYPE], meter::scaled),
        (meter::SQUARED, vec![DYN_TYPE], meter::squared),
        (meter::COUNT, vec![DYN_TYPE], meter::count),
        (OR_EMPTY, vec![DYN_TYPE], or_empty),
        (AS_INT, vec![DYN_TYPE], as_int),
        ("sets.contains", vec![LIST_TYPE, LIST_TYPE], |it| sets(&it, contains)),
        ("sets.equivalent", vec![LIST_TYPE, LIST_TYPE], |it| {
            sets(&it, |left, right| contains(left, right) && contains(right, left))
        }),
        ("sets.intersects", vec![LIST_TYPE, LIST_TYPE], |it| {
            sets(&it, |left, right| right.iter().any(|item| has(left, &**item)))
        }),
        (MATCHES, texts(2), is_match),
        ("optional.unwrap", vec![LIST_TYPE], unwrap),
        ("regex.extract", texts(2), extract),
        ("regex.extractAll", texts(2), extract_all),
        ("regex.replace", texts(3), replace),
        ("regex.replace", vec![STRING_TYPE, STRING_TYPE, STRING_TYPE, INT_TYPE], replace),
    ];
    for (name, parameters, function) in functions {
        env.add_overload(name, &format!("{name}/{}", parameters.len()), parameters, function)?;
    }
    let methods: [(&str, Function); 3] =
        [("first", |it| pick(&it, <[_]>::first)), ("last", |it| pick(&it, <[_]>::last)), ("unwrapOpt", unwrap)];
    for (name, method) in methods {
        env.add_member_overload(name, &format!("list.{name}"), LIST_TYPE, Vec::new(), method)?;
    }
    env.add_macro(bind())?;
    Ok(env)
}

/// `cel.bind(name, value, body)`: a loop over nothing, whose accumulator is the name.
fn bind() -> Macro {
    Macro::receiver("bind", 3, |helper, target, arguments| {
        let is_cel = matches!(target, Some(IdedExpr { expr: Expr::Ident(name), .. }) if name == "cel");
        if !is_cel {
            return Ok(None);
        }
        let [IdedExpr { expr: Expr::Ident(name), .. }, value, body] = &arguments[..] else { return Ok(None) };
        let comprehension = ComprehensionExpr {
            iter_range: helper.next_expr(Expr::List(ListExpr::new(Vec::new()))),
            iter_var: "#unused".to_owned(),
            iter_var2: None,
            accu_var: name.clone(),
            accu_init: value.clone(),
            loop_cond: helper.next_expr(Expr::Literal(LiteralValue::Boolean(false.into()))),
            loop_step: helper.next_expr(Expr::Ident(name.clone())),
            result: body.clone(),
        };
        Ok(Some(helper.next_expr(Expr::Comprehension(comprehension.into()))))
    })
}

fn or_empty<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let value = only(arguments)?;
    let is_map = matches!(Node::of(&*value), Node::Map(_));
    Ok(if is_map { value } else { CowVal::owned(CelMap::from(HashMap::new())) })
}

fn as_int<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let value = only(arguments)?;
    let whole = match Node::of(&*value) {
        Node::Whole(number) if value.downcast_ref::<CelDouble>().is_some() => i64::try_from(number).ok(),
        _ => None,
    };
    Ok(whole.map_or(value, |number| CowVal::owned(CelInt::from(number))))
}

type Items<'a> = &'a [Box<dyn Val + 'a>];

type Element<'v> = Box<dyn Val + 'v>;

fn elements<'a, 'v>(arguments: &'a [CowVal<'_, 'v>]) -> Result<&'a [Element<'v>], ExecutionError> {
    let list = arguments.first().and_then(|list| list.downcast_ref::<CelList<'v>>());
    list.map(CelList::inner).ok_or(ExecutionError::MissingArgumentOrTarget)
}

fn pick<'b, 'v>(
    arguments: &[CowVal<'b, 'v>],
    choose: for<'a> fn(&'a [Element<'v>]) -> Option<&'a Element<'v>>,
) -> Answer<'b, 'v> {
    let chosen = choose(elements(arguments)?).map(|element| element.clone_as_boxed());
    Ok(CowVal::owned(chosen.map_or_else(CelOptional::none, CelOptional::of)))
}

/// The values of a list of optionals.
#[expect(clippy::needless_pass_by_value, reason = "the CEL crate fixes the signature")]
fn unwrap<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let mut values = Vec::new();
    for element in elements(&arguments)? {
        let optional = element.downcast_ref::<CelOptional<'v>>();
        let optional = optional.ok_or_else(|| ExecutionError::function_error("unwrapOpt", "not an optional"))?;
        values.extend(optional.inner().map(Val::clone_as_boxed));
    }
    Ok(CowVal::owned(CelList::from(values)))
}

fn has(items: Items<'_>, wanted: &dyn Val) -> bool {
    items.iter().any(|item| item.equals(wanted))
}

fn contains(left: Items<'_>, right: Items<'_>) -> bool {
    right.iter().all(|item| has(left, &**item))
}

fn sets<'b, 'v>(arguments: &[CowVal<'b, 'v>], holds: impl Fn(Items<'_>, Items<'_>) -> bool) -> Answer<'b, 'v> {
    let [Node::List(left), Node::List(right)] = nodes(arguments)[..] else {
        return Err(ExecutionError::MissingArgumentOrTarget);
    };
    meter::spend(|| left.len().saturating_mul(right.len()))?;
    Ok(CowVal::owned(CelBool::from(holds(left, right))))
}

fn nodes<'a>(arguments: &'a [CowVal<'_, '_>]) -> Vec<Node<'a>> {
    arguments.iter().map(|argument| Node::of(&**argument)).collect()
}

fn refusal(cause: &str) -> ExecutionError {
    ExecutionError::function_error("regex", cause)
}

/// The same few patterns come for every device, and compiling costs a hundred times a match.
fn compiled(pattern: &str) -> Result<Regex, ExecutionError> {
    const KEPT: usize = 16;
    thread_local! {
        static PATTERNS: RefCell<HashMap<String, Regex>> = RefCell::default();
    }
    PATTERNS.with_borrow_mut(|patterns| {
        if let Some(regex) = patterns.get(pattern) {
            return Ok(regex.clone());
        }
        let regex = RegexBuilder::new(&re2::translate(pattern))
            .size_limit(1 << 20)
            .build()
            .map_err(|_| refusal("not a pattern"))?;
        if patterns.len() == KEPT {
            patterns.clear();
        }
        Ok(patterns.entry(pattern.to_owned()).or_insert(regex).clone())
    })
}

#[expect(clippy::needless_pass_by_value, reason = "the CEL crate fixes the signature")]
fn is_match<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let [Node::Text(text), Node::Text(pattern)] = nodes(&arguments)[..] else {
        return Err(ExecutionError::MissingArgumentOrTarget);
    };
    Ok(CowVal::owned(CelBool::from(compiled(pattern)?.is_match(text))))
}

/// The first `limit` matches. If the pattern has a group, each match gives that group, unless it is empty.
fn matches<'v>(arguments: &[CowVal<'_, '_>], limit: usize) -> Result<Vec<Box<dyn Val + 'v>>, ExecutionError> {
    let [Node::Text(text), Node::Text(pattern)] = nodes(arguments)[..] else {
        return Err(ExecutionError::MissingArgumentOrTarget);
    };
    let regex = compiled(pattern)?;
    let group = regex.captures_len() - 1;
    if group > 1 {
        return Err(refusal("more than one group"));
    }
    let mut found: Vec<Box<dyn Val + 'v>> = Vec::new();
    for captures in regex.captures_iter(text).take(limit) {
        if let Some(capture) = captures.get(group).filter(|capture| group == 0 || !capture.is_empty()) {
            meter::spend(|| NODE_WEIGHT)?;
            found.push(Box::new(CelString::from(capture.as_str().to_owned())));
        }
    }
    Ok(found)
}

#[expect(clippy::needless_pass_by_value, reason = "the CEL crate fixes the signature")]
fn extract<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    Ok(CowVal::owned(matches(&arguments, 1)?.pop().map_or_else(CelOptional::none, CelOptional::of)))
}

#[expect(clippy::needless_pass_by_value, reason = "the CEL crate fixes the signature")]
fn extract_all<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelList::from(matches(&arguments, usize::MAX)?)))
}

#[expect(clippy::needless_pass_by_value, reason = "the CEL crate fixes the signature")]
fn replace<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let (text, pattern, replacement, count) = match nodes(&arguments)[..] {
        [Node::Text(text), Node::Text(pattern), Node::Text(replacement)] => (text, pattern, replacement, -1),
        [Node::Text(text), Node::Text(pattern), Node::Text(replacement), Node::Whole(count)] => {
            (text, pattern, replacement, count)
        }
        _ => return Err(ExecutionError::MissingArgumentOrTarget),
    };
    meter::spend(|| (text.len() + 1).saturating_mul(replacement.len()))?;
    let regex = compiled(pattern)?;
    // cel-go writes a group as \1, and the regex crate as ${1}.
    let mut template = String::new();
    let mut characters = replacement.chars();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match (character, escaped) {
            ('\\', Some('\\')) => template.push('\\'),
            ('\\', Some(digit)) if digit.to_digit(10).is_some_and(|group| (group as usize) < regex.captures_len()) => {
                template.extend(['$', '{', digit, '}']);
            }
            ('\\', _) => return Err(refusal("no such group")),
            ('$', _) => template.push_str("$$"),
            _ => template.push(character),
        }
    }
    let replaced =
        if count == 0 { text.into() } else { regex.replacen(text, usize::try_from(count).unwrap_or(0), template) };
    Ok(CowVal::owned(CelString::from(replaced.into_owned())))
}
