//! Groups, conditionals, loops and functions.

use super::SYNTAX;
use super::{
    Command, Connector, MAX_DEPTH, Parse, Parser, Piece, ScriptStep, TOO_DEEP, Word, is_name,
};

impl<'a> Parser<'a> {
    pub(super) fn compound(&mut self) -> Parse<Option<Command<'a>>> {
        if self.eat("((") {
            self.bash_only()?;
            return Ok(Some(Command::Arithmetic(self.arithmetic()?)));
        }
        if self.eat("(") {
            let steps = self.list()?;
            return if self.eat(")") && !steps.is_empty() {
                Ok(Some(Command::Subshell(steps)))
            } else {
                Err(SYNTAX)
            };
        }
        let keyword = self.next_token();
        let parse: fn(&mut Self) -> Parse<Command<'a>> = match keyword {
            "{" => |parser| parser.list_until("}").map(Command::Group),
            "if" => Self::conditional,
            "while" | "until" => Self::while_loop,
            "for" => Self::for_loop,
            "case" => Self::case,
            "[[" => Self::test,
            "function" => Self::named_function,
            "select" | "coproc" => return Err(SYNTAX),
            _ => return Ok(None),
        };
        self.eat(keyword);
        self.skip_blanks();
        parse(self).map(Some)
    }

    fn list_until(&mut self, closer: &str) -> Parse<Vec<ScriptStep<'a>>> {
        let steps = self.list()?;
        if self.keyword(closer) && !steps.is_empty() { Ok(steps) } else { Err(SYNTAX) }
    }

    fn conditional(&mut self) -> Parse<Command<'a>> {
        let mut lists = Vec::new();
        loop {
            lists.push(self.list_until("then")?);
            lists.push(self.list()?);
            if !self.keyword("elif") {
                break;
            }
        }
        if self.keyword("else") {
            lists.push(self.list()?);
        }
        if self.keyword("fi") {
            Ok(Command::Branches { words: Vec::new(), lists })
        } else {
            Err(SYNTAX)
        }
    }

    fn while_loop(&mut self) -> Parse<Command<'a>> {
        let mut steps = self.list_until("do")?;
        steps.append(&mut self.list_until("done")?);
        Ok(Command::Loop(steps))
    }

    fn for_loop(&mut self) -> Parse<Command<'a>> {
        if self.eat("((") {
            let command = Command::Arithmetic(self.arithmetic()?);
            let mut steps = vec![ScriptStep {
                negated: false,
                command,
                redirects: Vec::new(),
                link: Connector::Then,
            }];
            steps.append(&mut self.loop_body()?);
            return Ok(Command::Loop(steps));
        }
        let name = self.word()?.source;
        if !is_name(name) {
            return Err(SYNTAX);
        }
        self.skip_lines()?;
        let mut values = Vec::new();
        if self.keyword("in") {
            self.skip_blanks();
            while self.at_word() {
                values.push(self.word()?);
                self.skip_blanks();
            }
        } else {
            values.push(Word { source: "\"$@\"", pieces: vec![Piece::Computed { quoted: false }] });
        }
        Ok(Command::For { name, values, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parse<Vec<ScriptStep<'a>>> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.keyword("do") { self.list_until("done") } else { Err(SYNTAX) }
    }

    fn case(&mut self) -> Parse<Command<'a>> {
        let mut words = vec![self.word()?];
        let mut lists = Vec::new();
        self.skip_lines()?;
        if !self.keyword("in") {
            return Err(SYNTAX);
        }
        loop {
            self.skip_lines()?;
            if self.keyword("esac") {
                return Ok(Command::Branches { words, lists });
            }
            self.eat("(");
            loop {
                self.skip_blanks();
                words.push(self.word()?);
                self.skip_blanks();
                if !self.eat("|") {
                    break;
                }
            }
            if !self.eat(")") {
                return Err(SYNTAX);
            }
            lists.push(self.list()?);
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&") || self.next_token() == "esac")
            {
                return Err(SYNTAX);
            }
        }
    }

    /// `[[ ... ]]`, as a simple command whose operators are words.
    fn test(&mut self) -> Parse<Command<'a>> {
        self.bash_only()?;
        let plain = |source| Word { source, pieces: Vec::new() };
        let mut words = vec![plain("[[")];
        let mut open = 0_usize;
        while !self.keyword("]]") {
            // A `#` is a comment in some places here and part of a regular expression in others.
            words.push(match self.peek() {
                None | Some(b'#' | b'\n' | b';') => return Err(SYNTAX),
                Some(_) if self.at_word() => self.word()?,
                Some(operator) => {
                    self.count_token()?;
                    open = match operator {
                        b'(' => open + 1,
                        b')' => open.checked_sub(1).ok_or(SYNTAX)?,
                        _ => open,
                    };
                    plain(self.take(1))
                }
            });
            self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        }
        words.push(plain("]]"));
        if open == 0 { Ok(Command::Simple { words, assignments: 0 }) } else { Err(SYNTAX) }
    }

    fn named_function(&mut self) -> Parse<Command<'a>> {
        self.bash_only()?;
        let name = self.word()?.source;
        self.skip_blanks();
        self.eat("()");
        self.function(name)
    }

    pub(super) fn function(&mut self, name: &'a str) -> Parse<Command<'a>> {
        self.skip_lines()?;
        if !is_name(&name.replace('-', "_"))
            || !(self.next_token() == "{" || self.rest.starts_with('('))
        {
            return Err(SYNTAX);
        }
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        Ok(Command::Function { name, body: vec![self.step()?] })
    }
}
