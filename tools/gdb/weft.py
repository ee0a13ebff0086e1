"""gdb commands for tasks that are on no thread. Load them with `source tools/gdb/weft.py`.

They only read memory, so they work on the kernel's core files too.
"""

import collections

import gdb
import gdb.unwinder

# The entries of weft__layout, in runtime/inspect/setup.c.
Layout = collections.namedtuple(
    "Layout", "fibers id listing context worker saved source waits_for name running"
)

# What weft__switch_stacks leaves on a stack, from the lowest word up.
SAVED_REGISTERS = {
    "i386:x86-64": ["r12", "r13", "r14", "r15", "rbx", "rbp", "pc"],
    "aarch64": [f"x{n}" for n in range(19, 29)] + [None] * 8 + ["x29", "pc"],
}
WORD = 8

Task = collections.namedtuple("Task", "id name running waits_for saved")


def read(address, size=WORD):
    return int.from_bytes(gdb.selected_inferior().read_memory(address, size).tobytes(), "little")


def read_text(address):
    text = gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace")
    return "".join(c if c.isprintable() else "?" for c in text)


def address_of(symbol):
    try:
        return int(gdb.parse_and_eval("&" + symbol))
    except gdb.error as error:
        raise gdb.GdbError("This program has no Weft symbols.") from error


def read_task(task, layout):
    name = read(read(task + layout.context) + layout.name)
    running = read(read(task + layout.worker) + layout.running) == task
    source = read(task + layout.source)
    waits_for = source and read_text(read(task + layout.waits_for) or read(source))
    return Task(
        id=read(task + layout.listing + layout.id, 4),
        name=read_text(name) if name else "",
        running=running,
        waits_for=waits_for or "its turn",
        saved=read(task + layout.saved),
    )


def tasks():
    table = address_of("weft__layout")
    layout = Layout(*(read(table + WORD * i) for i in range(len(Layout._fields))))
    head = address_of("weft__lists") + layout.fibers
    listing = read(head)
    while listing != head:
        if not listing:
            raise gdb.GdbError(
                "This core file lacks Weft's stacks: gcore stops at guard regions. "
                "Use one that the kernel wrote."
            )
        if read(listing - layout.listing + layout.context):
            yield read_task(listing - layout.listing, layout)
        listing = read(listing)


def find(text):
    for task in tasks():
        if text.strip().lstrip("#") == str(task.id):
            return task
    raise gdb.GdbError(f"There is no task {text}. `weft tasks` lists them.")


def title(task):
    name = f' "{task.name}"' if task.name else ""
    state = "running" if task.running else "waits for " + task.waits_for
    return f"task #{task.id}{name}: {state}"


class Graft(gdb.unwinder.Unwinder):
    """Makes a task's stack look like the callers of the selected thread's newest frame."""

    FrameId = collections.namedtuple("FrameId", "sp pc")

    def __init__(self):
        super().__init__("weft")
        self.top = None
        self.saved = None

    @staticmethod
    def place(frame):
        return int(frame.read_register("sp")), int(frame.read_register("pc"))

    def __call__(self, frame):
        if self.top is None or self.place(frame) != self.top:
            return None
        names = SAVED_REGISTERS[frame.architecture().name()]
        values = {name: read(self.saved + WORD * i) for i, name in enumerate(names) if name}
        values["sp"] = self.saved + WORD * len(names)
        info = frame.create_unwind_info(
            self.FrameId(gdb.Value(self.saved), frame.read_register("pc"))
        )
        for name, value in values.items():
            info.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return info

    def attach(self, task):
        """Returns the task's newest frame."""
        self.detach()
        if task.running:
            raise gdb.GdbError(f"Task #{task.id} is on a thread: see `thread apply all bt`.")
        self.top, self.saved = self.place(gdb.newest_frame()), task.saved
        gdb.invalidate_cached_frames()
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        return frame.older()

    def detach(self):
        if self.top is not None:
            self.top = None
            gdb.invalidate_cached_frames()


GRAFT = Graft()


def print_backtrace(frame):
    level = 0
    while frame:
        line = frame.find_sal()
        place = f" at {line.symtab.filename}:{line.line}" if line.symtab else ""
        print(f"  #{level:<2} {frame.name() or hex(frame.pc())}{place}")
        frame, level = frame.older(), level + 1


class Tasks(gdb.Command):
    """List the tasks that have started, and what each waits for."""

    def invoke(self, _argument, _from_tty):
        for task in tasks():
            print(title(task))


class Backtraces(gdb.Command):
    """Print the backtrace of every task that is on no thread, or of one: weft bt [ID]."""

    def invoke(self, argument, _from_tty):
        try:
            for task in [find(argument)] if argument else (t for t in tasks() if not t.running):
                print(title(task))
                print_backtrace(GRAFT.attach(task))
        finally:
            GRAFT.detach()


class Apply(gdb.Command):
    """Run a command on a task's stack: weft apply ID COMMAND.

    For example, `weft apply 7 bt full` or `weft apply 7 frame apply all -s print count`.
    The newest frames are the selected thread's own."""

    def invoke(self, argument, from_tty):
        task, _, command = argument.partition(" ")
        try:
            GRAFT.attach(find(task)).select()
            gdb.execute(command, from_tty)
        finally:
            GRAFT.detach()


class Weft(gdb.Command):
    """Inspect Weft's tasks."""


gdb.unwinder.register_unwinder(None, GRAFT, replace=True)
Weft("weft", gdb.COMMAND_STACK, prefix=True)
Tasks("weft tasks", gdb.COMMAND_STACK)
Backtraces("weft bt", gdb.COMMAND_STACK)
Apply("weft apply", gdb.COMMAND_STACK)
