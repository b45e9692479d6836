"""Running a user's Python file, with faults told in one line that names the place."""

import builtins
import importlib
import linecache
import site
import sys
import sysconfig
import tokenize
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from adnn.base.errors import InputError, closest, suggest
from adnn.base.fingerprint import PACKAGE, digest

LARGEST_FILE = 2**20  # bytes

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_ONE_AT_A_TIME = RLock()
# The modules of the UserFile that imported last. They stay in sys.modules until the next one does.
_left_behind: dict[str, ModuleType] = {}


def is_installed(file: str | Path) -> bool:
    """Whether a file is Python's, adnn's, or lies among the installed packages."""
    return any(Path(file).is_relative_to(folder) for folder in [*_INSTALLED, str(PACKAGE)])


class UserFile:
    """A user's file, run with fresh copies of the user's modules that it imports.

    Python keeps one module per name for a whole session. It would give v2/models.py the helpers of
    v1/models.py, and go on using a helper that has been edited. So each run of a file has modules
    of its own, which take their places in `sys.modules` whenever its code imports something.
    """

    def __init__(self, path: str, text: str) -> None:
        """Run `text` as the file at `path`, which may have changed or gone since it was read."""
        self.path, self.text = path, text
        self.filename = str(Path(path).expanduser())
        self.folder = Path(self.filename).absolute().parent
        self.modules: dict[str, ModuleType] = {}  # the user's modules that it has imported
        # The names of the user's top-level modules. More join them as they are found.
        self._names = _neighbours(self.folder)
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = _Importlib(self)
        self._is_importing = False
        self.module = ModuleType(f"adnn_user_file_{digest(path, text)}")
        self.module.__file__ = self.filename
        sys.modules[self.module.__name__] = self.module
        importlib.invalidate_caches()
        try:
            with self._importing():
                self.execute(self.module, text, self.filename)
        except SyntaxError as error:
            place = f"{error.filename or path}:{error.lineno or 1}"
            raise InputError(f"{place}: {error.msg}; mend this syntax error") from None
        except (Exception, SystemExit) as error:
            raise InputError(explain(error, self.filename)) from None
        self.imported_on_loading = list(self.modules)

    def to_json(self) -> dict[str, str]:
        return {"path": self.path, "text": self.text}

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "UserFile | None":
        """Run the file that `to_json` has added to these fields, if they have one."""
        return UserFile(fields["path"], fields["text"]) if "text" in fields else None

    def definition(self, name: str) -> Any:
        """What the file defines under a name."""
        names = vars(self.module)
        if name not in names:
            own = [n for n, v in names.items() if getattr(v, "__module__", "") == names["__name__"]]
            fix = suggest(name, own) if own else "add it there"
            raise InputError(f"{self.filename} does not define '{name}'; {fix}")
        return names[name]

    def execute(self, module: ModuleType, text: str, filename: str) -> None:
        """Run a module's text, with this file's `import` in place of Python's."""
        # Tracebacks and source_text.py read this entry. With no time in it, it is never refreshed
        # from the disk.
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        vars(module)["__builtins__"] = self._builtins
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As a finder in `sys.meta_path`, claim the modules that are the user's."""
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or (path is not None and top not in self._names):
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and isinstance(spec.loader, SourceFileLoader)):
            return None
        if is_installed(spec.origin):
            return None
        self._names.add(top)
        spec.loader = _Loader(name, spec.origin, self)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """The `import` statement of the user's code, which a function may repeat for each run."""
        with self._importing() if level or self._may_be_mine(name) else nullcontext():
            module = builtins.__import__(name, globals, locals, fromlist, level)
        return self._importlib if module is importlib else module

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        """`importlib.import_module` for the user's code."""
        with self._importing() if self._may_be_mine(name) else nullcontext():
            return importlib.import_module(name, package)

    def _may_be_mine(self, name: str) -> bool:
        return name not in sys.modules or name in _left_behind or self._is_mine(name)

    def _is_mine(self, name: str) -> bool:
        return name.partition(".")[0] in self._names

    @contextmanager
    def _importing(self) -> Iterator[None]:
        """Set up Python's import system for this file, and put back what it displaces."""
        with _ONE_AT_A_TIME:
            if self._is_importing:
                yield
                return
            for name, module in _left_behind.items():
                if sys.modules.get(name) is module:
                    del sys.modules[name]
            displaced = {n: sys.modules.pop(n) for n in [*sys.modules] if self._is_mine(n)}
            sys.modules.update(self.modules)
            sys.path.insert(0, str(self.folder))  # As for a script.
            sys.meta_path.insert(0, self)
            self._is_importing = True
            try:
                yield
            finally:
                self._is_importing = False
                sys.meta_path.remove(self)
                sys.path.remove(str(self.folder))
                self.modules = {n: m for n, m in [*sys.modules.items()] if self._is_mine(n)}
                _left_behind.clear()
                _left_behind.update(self.modules)
                sys.modules.update(displaced)


class _Importlib(ModuleType):
    """What a user's file gets for `importlib`, which would not find the modules beside it."""

    def __init__(self, owner: UserFile) -> None:
        super().__init__("importlib")
        self.import_module = owner.import_module

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib, name)


class _Loader(SourceFileLoader):
    """It reads the source, because a .pyc file misses an edit made within the same second."""

    def __init__(self, name: str, path: str, owner: UserFile) -> None:
        super().__init__(name, path)
        self.owner = owner

    def exec_module(self, module: ModuleType) -> None:
        self.owner.execute(module, self.get_source(self.name) or "", self.path)


def _neighbours(folder: Path) -> set[str]:
    """The names that could be imported from a folder, but for those that libraries have taken."""
    names = {path.stem for path in folder.glob("*") if path.suffix == ".py" or path.is_dir()}
    taken = {n for n in names if is_installed(getattr(sys.modules.get(n), "__file__", None) or "")}
    return names - taken - sys.stdlib_module_names - {"__main__"}


def load_definition(reference: str) -> tuple[Any, UserFile]:
    """What `file.py:name` refers to, and its file."""
    path, _, name = reference.rpartition(":")
    if not path.endswith(".py") or not name.isidentifier():
        raise InputError(f"'{reference}' should name a file and what it defines: models.py:Mine")
    file = UserFile(path, _read(path))
    return file.definition(name), file


def explain(error: BaseException, filename: str) -> str:
    """An error in one line, with the last line of that file through which it passed."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    place = f"{filename}:{lines[-1]}" if lines else filename
    return f"{place}: {type(error).__name__}: {' '.join(str(error).split()):.300}"


def _read(path: str) -> str:
    try:
        file = Path(path).expanduser()
        if not file.is_file():
            neighbours = [str(other) for other in file.parent.glob("*.py")]
            if closest(path, neighbours) is None:
                hint = f"paths start at {Path.cwd()}"
            else:
                hint = suggest(path, neighbours)
            raise InputError(f"{path}: no such file; {hint}")
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: it is over the limit of 1 MiB; keep data in other files")
        with tokenize.open(file) as opened:  # It honours a byte-order mark and a coding line.
            return opened.read()
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
