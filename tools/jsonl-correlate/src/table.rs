//! The open requests, and the lines that wait for an earlier one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Json, Output, Result, Status};
use hf_rpc::{Direction, Id};

use crate::flags::Flags;
use crate::message::TracedFrame;

/// The most bytes that are held, unless `--max-record` is raised past a quarter of it.
const MAX_HELD: usize = 256 << 20;

/// A request that has no reply yet.
pub struct UnpairedRequest {
    pub id: Id,
    /// The start of its line, which has the id and the method, and then its own text.
    text: String,
    head_length: usize,
    ms: Option<f64>,
    /// Its place among all the requests.
    order: u64,
}

/// The requests that went one way.
#[derive(Default)]
struct Side {
    by_order: BTreeMap<u64, UnpairedRequest>,
    /// Requests that share an id are answered oldest first.
    by_id: BTreeSet<(Id, u64)>,
}

/// The open requests of both directions, and the lines that wait to be printed in order.
pub struct Table {
    sides: [Side; 2],
    opened: u64,
    /// With `--ordered`: finished lines, by order.
    queue: Option<BTreeMap<u64, Vec<u8>>>,
    held_bytes: usize,
    max_bytes: usize,
    max_open: usize,
}

fn push_head(line: &mut String, id: Option<Json<'_>>, method: Option<Json<'_>>) {
    let [id, method] = [id, method].map(|json| json.map_or("null", Json::raw));
    line.extend([r#"{"id":"#, id, r#","method":"#, method]);
}

impl Table {
    /// An empty table, with the limits of `flags`.
    pub fn new(flags: &Flags) -> Self {
        Table {
            sides: Default::default(),
            opened: 0,
            queue: flags.ordered.then(BTreeMap::new),
            held_bytes: 0,
            max_bytes: MAX_HELD.max(flags.limit.max_record.0.saturating_mul(4)),
            max_open: flags.max_open.get(),
        }
    }

    fn side(&mut self, direction: Direction) -> &mut Side {
        &mut self.sides[usize::from(direction == Direction::Recv)]
    }

    /// Whether no request was ever opened.
    pub fn is_unused(&self) -> bool {
        self.opened == 0
    }

    /// How many requests that went this way are open.
    pub fn count(&mut self, direction: Direction) -> usize {
        self.side(direction).by_order.len()
    }

    /// Notes a request. Fails with status 6 past a limit.
    pub fn open(
        &mut self,
        direction: Direction,
        id: Json<'_>,
        method: Option<Json<'_>>,
        message: &TracedFrame<'_>,
    ) -> Result<()> {
        let mut text = String::with_capacity(message.frame.text.len() + 64);
        push_head(&mut text, Some(id), method);
        let head_length = text.len();
        text.push_str(message.frame.text);
        self.held_bytes += text.len();
        self.opened += 1;
        let (id, order, ms) = (Id::of(id), self.opened, message.ms.and_then(Json::as_f64));
        let side = self.side(direction);
        side.by_id.insert((id.clone(), order));
        side.by_order.insert(order, UnpairedRequest { id, text, head_length, ms, order });
        self.check_limits()
    }

    /// Fails with status 6 if too much is held.
    pub fn check_limits(&self) -> Result<()> {
        let open: usize = self.sides.iter().map(|side| side.by_order.len()).sum();
        let limit = if open + self.queue.as_ref().map_or(0, BTreeMap::len) > self.max_open {
            format!("{} (--max-open)", self.max_open)
        } else if self.held_bytes > self.max_bytes {
            Size(self.max_bytes).to_string()
        } else {
            return Ok(());
        };
        let message = format_args!("the requests that are held pass the limit of {limit}");
        Err(Failure::new(Status::BadData, Code::TooLarge, message))
    }

    /// Closes the oldest open request with this id.
    pub fn take(&mut self, direction: Direction, id: &Id) -> Option<UnpairedRequest> {
        let side = self.side(direction);
        let (_, order) = side.by_id.range((id.clone(), 0)..).next().filter(|(own, _)| own == id)?;
        let order = *order;
        self.remove(direction, order)
    }

    /// Closes the oldest request that went this way.
    pub fn take_oldest(&mut self, direction: Direction) -> Option<UnpairedRequest> {
        let order = *self.side(direction).by_order.first_key_value()?.0;
        self.remove(direction, order)
    }

    /// Closes the oldest request, whichever way it went.
    pub fn take_oldest_of_all(&mut self) -> Option<UnpairedRequest> {
        let order = self.first_open_order()?;
        self.remove(Direction::Send, order).or_else(|| self.remove(Direction::Recv, order))
    }

    fn remove(&mut self, direction: Direction, order: u64) -> Option<UnpairedRequest> {
        let side = self.side(direction);
        let request = side.by_order.remove(&order)?;
        side.by_id.remove(&(request.id.clone(), order));
        self.held_bytes -= request.text.len();
        Some(request)
    }

    fn first_open_order(&self) -> Option<u64> {
        self.sides.iter().filter_map(|side| side.by_order.keys().next().copied()).min()
    }

    /// Prints a pair, or queues it under `--ordered`.
    pub fn print(
        &mut self,
        request: &UnpairedRequest,
        status: &str,
        reply: Option<&TracedFrame<'_>>,
        out: &mut Output,
    ) {
        let (head, text) = request.text.split_at(request.head_length);
        let response = reply.map_or("null", |reply| reply.frame.text);
        let parts = [head, r#","status":""#, status, r#"","request":"#, text, r#","response":"#];
        let ms = request.ms.zip(reply.and_then(|reply| reply.ms?.as_f64()));
        // A trace that several runs appended to restarts its clock.
        let ms = ms.map(|(sent, answered)| answered - sent).filter(|ms| (0.0..1e15).contains(ms));
        self.emit(request.order, out, |line| {
            parts.iter().chain([&response]).for_each(|part| line.extend(part.as_bytes()));
            let _ = match ms {
                Some(ms) if ms.fract() == 0.0 => write!(line, r#","ms":{}"#, ms as u64),
                Some(ms) => write!(line, r#","ms":{ms:.3}"#),
                None => Ok(()),
            };
        });
    }

    /// As [`print`](Table::print), for a reply that answers nothing.
    pub fn print_orphan(
        &mut self,
        id: Option<Json<'_>>,
        reply: &TracedFrame<'_>,
        out: &mut Output,
    ) {
        let mut text = String::new();
        push_head(&mut text, id, None);
        text.extend([r#","status":"orphan","request":null,"response":"#, reply.frame.text]);
        self.opened += 1;
        self.emit(self.opened, out, |line| line.extend(text.as_bytes()));
    }

    /// `write` gives all of the line but its closing brace.
    fn emit(&mut self, order: u64, out: &mut Output, write: impl FnOnce(&mut Vec<u8>)) {
        let finish = |line: &mut Vec<u8>| {
            write(line);
            line.extend(b"}\n");
        };
        let Some(queue) = &mut self.queue else { return finish(out.buffer()) };
        let line = queue.entry(order).or_default();
        finish(line);
        self.held_bytes += line.len();
        self.release(self.first_open_order().unwrap_or(u64::MAX), out);
    }

    /// Writes the finished lines whose order is before `order`.
    pub fn release(&mut self, order: u64, out: &mut Output) {
        while let Some(first) = self.queue.as_mut().and_then(BTreeMap::first_entry)
            && *first.key() < order
        {
            let line = first.remove();
            self.held_bytes -= line.len();
            out.buffer().extend(line);
        }
    }
}
