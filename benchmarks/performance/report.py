from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    value: float
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.measure:<70}{self.value:>9.2f}  {self.detail}"
