"""What one notebook may use. docs/sandbox.md explains each limit."""

from dataclasses import dataclass, fields, replace

MB = 1 << 20
MAX_VALUES = 20_000  # that one run's search may report
MAX_MESSAGES = 100_000  # of any kind


@dataclass(frozen=True, kw_only=True)
class Limits:
    cell_seconds: float = 30
    notebook_seconds: float = 300
    memory_mb: int = 2048
    processes: int = 64
    disk_mb: int = 256
    output_mb: int = 20
    values_mb: int = 16
    notebook_mb: int = 100
    nesting: int = 100

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise ValueError(f"the limit {field.name} must be above 0")

    def with_timeout(self, seconds: float | None) -> "Limits":
        if seconds is None:
            return self
        return replace(self, cell_seconds=seconds, notebook_seconds=max(self.notebook_seconds, 2 * seconds))

    @property
    def report_bytes(self) -> int:
        """All that a run may send back: its output and values, with room for their encoding."""
        return (2 * self.output_mb + self.values_mb + 1) * MB
