"""A gate that runs as a child of this process."""

import atexit
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from typing import Self

from ._errors import GateError
from ._gate import Gate, log

AGENT_KINDS = (
    "refund.requested",
    "refund.proposed",
    "payout.requested",
    "payout.shadowed",
    "payout.succeeded",
    "payout.failed",
    "payout.timed_out",
)
REVIEWER_KINDS = ("approval.granted", "approval.rejected", "approval.reduced", "approval.revoked")

# The shell becomes the gate, and leaves a watcher that ends it once standard input gives a line or closes.
# The kernel closes that pipe however this process ends, so even SIGKILL leaves no gate behind.
_WATCHED = 'exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'


class EmbeddedGate:
    """Runs a gate on a file, until `close` or the end of this process.

    It listens on a free loopback port, and needs a token like any gate. Its tokens exist only in this process.
    """

    def __init__(
        self,
        store: str | os.PathLike[str],
        *,
        policy: str | os.PathLike[str] | None = None,
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        if os.name != "posix":
            raise GateError("an embedded gate needs Linux or macOS; run `countersign serve` instead")
        self._binary = os.fspath(binary or _find_binary())
        self._store = f"--store={os.path.abspath(store)}"
        self._owner = os.getpid()
        self._tokens: list[str] = []
        command = [self._binary, "serve", "--listen=127.0.0.1:0", self._store]
        if policy is not None:
            command.append(f"--policy={os.path.abspath(policy)}")
        with tempfile.TemporaryFile("a+", errors="replace") as notices:
            # In a session of its own, the gate outlasts Ctrl-C long enough to hear of the payout that was under way.
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, "countersign", *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=notices,
                start_new_session=True,
            )
            atexit.register(self.close)
            try:
                assert self._process.stdout
                self.url = self._process.stdout.readline().decode().removeprefix("listening on ").strip()
                notices.seek(0)
                said = notices.read().strip()
                if not self.url:
                    raise GateError(f"the gate did not start: {said}")
            except BaseException:
                self.close()
                raise
        # Tokens are made after the start, so the warning that there are none yet would mislead.
        for line in said.splitlines():
            if line.startswith("warning") and "no tokens yet" not in line:
                log.warning("%s", line)

    def agent(self, requester: str = "agent") -> Gate:
        """A client for `guard`. It can ask for refunds and report them, and cannot approve."""
        # The token lacks --own-tickets, or the tickets of a process that crashed would be closed to the next.
        return self._client(AGENT_KINDS, f"--requester={requester}")

    def reviewer(self, reviewer: str, role: str) -> Gate:
        """A client that can state the `approval.*` kinds, under this name and role."""
        return self._client(REVIEWER_KINDS, f"--reviewer={reviewer}", f"--role={role}")

    def client(self, *kinds: str) -> Gate:
        """A client that can state these kinds, such as `order.paid` or `ticket.resolved`."""
        return self._client(kinds)

    def close(self) -> None:
        """Stops the gate and revokes its tokens. The file stays."""
        # A forked child shares the gate, and must not stop it.
        if os.getpid() != self._owner or self._process.stdin is None or self._process.stdin.closed:
            return
        atexit.unregister(self.close)
        self._process.communicate(b"\n")
        for name in self._tokens:
            # Nobody else has the secret, so a token that stays is only clutter.
            with suppress(GateError):
                self._token("revoke", name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _client(self, kinds: Sequence[str], *flags: str) -> Gate:
        name = f"embedded-{uuid.uuid4().hex[:12]}"
        token = self._token("add", name, f"--kinds={','.join(kinds)}", *flags)
        self._tokens.append(name)
        return Gate(self.url, token)

    def _token(self, *arguments: str) -> str:
        command = [self._binary, "token", *arguments, self._store]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise GateError(done.stderr.strip())
        return done.stdout.strip()


def _find_binary() -> str:
    """The wheel's own binary, even if its environment is not on the PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("countersign") or ():
            if file.name == "countersign":
                return os.path.abspath(file.locate())
    if found := shutil.which("countersign"):
        return found
    raise GateError("there is no `countersign` program; install the wheel, or pass `binary`")
