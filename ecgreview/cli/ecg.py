import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import stderr

if TYPE_CHECKING:
    from annotations.ecg.files import Hints, Tracing

app = typer.Typer()
ecg_commands = typer.Typer(no_args_is_help=True)
app.add_typer(ecg_commands, name="ecg", help="Inspect or draw one ECG file, without importing it.")

File = Annotated[Path, typer.Argument(metavar="FILE", help="An ECG in any supported format.", readable=False)]
Part = Annotated[str, typer.Option(help="The page, or the tracing of a stack. The first by default.")]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="The sampling rate, for files that state none.")]
Unit = Annotated[str | None, typer.Option(metavar="mV|uV", help="The unit, for files that state none.")]
Leads = Annotated[
    str | None, typer.Option(metavar="I,II,...", help="The lead order, for files that state none. - skips a channel.")
]

_OPTIONS = {"rate_hz": "--rate", "unit": "--unit", "lead_order": "--leads"}


def hints_from(rate: float | None, unit: str | None, leads: str | None) -> "Hints":
    from annotations.ecg.channels import Hints

    return Hints(rate, unit, tuple(leads.replace(",", " ").split()) if leads else None)


@ecg_commands.command()
def info(file: File, rate: Rate = None, unit: Unit = None, leads: Leads = None, part: Part = "") -> None:
    """Print the rate, the length and each lead's extremes as JSON. For a picture, print its size."""
    import numpy as np

    from annotations.ecg.pictures import Picture

    tracing = _read(file, hints_from(rate, unit, leads), part)
    content = tracing.content
    facts: dict[str, object] = {"format": tracing.format.title}
    if isinstance(content, Picture):
        facts |= {"width": content.width, "height": content.height}
    else:
        present = {name: values[~np.isnan(values)] for name, values in content.leads.items()}
        facts |= {
            "sampling_rate_hz": int(content.rate_hz) if content.rate_hz % 1 == 0 else content.rate_hz,
            "n_samples": content.n_samples,
            "leads": {
                name: {"min_mv": round(float(values.min()), 6), "max_mv": round(float(values.max()), 6)}
                for name, values in present.items()
                if values.size
            },
        }
    print(json.dumps(facts | {"warnings": tracing.warnings}, indent=2))


@ecg_commands.command()
def render(
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="IMAGE", help="A .png, .jpg, .tiff or .pdf file.")],
    rate: Rate = None,
    unit: Unit = None,
    leads: Leads = None,
    part: Part = "",
    layout: Annotated[str, typer.Option(help="3x4, 6x2, 12x1 or cabrera.")] = "3x4",
    dpi: Annotated[int, typer.Option(min=50, max=600)] = 200,
) -> None:
    """Draw the first ten seconds on calibrated ECG paper, as models are shown them."""
    import io

    from PIL import Image

    from annotations.ecg.layouts import LAYOUTS
    from annotations.ecg.pictures import Picture
    from annotations.ecg.render import render as draw

    if layout not in LAYOUTS:
        raise Refusal(f"There is no layout '{layout}'. The layouts are: {', '.join(LAYOUTS)}.")
    suffix = output.suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pdf"):
        raise Refusal("The image's name must end in .png, .jpg, .tiff or .pdf.")
    if output.exists() and file.exists() and output.samefile(file):
        raise Refusal("The image would replace the ECG's own file; give it another name.")
    content = _read(file, hints_from(rate, unit, leads), part).content
    if suffix == ".png" and not isinstance(content, Picture):
        output.write_bytes(draw(content, layout, dpi))
    else:
        image = Image.open(io.BytesIO(content.data if isinstance(content, Picture) else draw(content, layout, dpi)))
        quality = {} if suffix.startswith(".tif") else {"quality": 95}
        image.convert("RGB").save(output, None, dpi=(dpi, dpi), **quality)


def _read(file: Path, hints: "Hints", part: str) -> "Tracing":
    from annotations.ecg.files import MissingHints, read

    header = file.with_name(f"{file.name}.hea") if file.name else file
    try:
        tracing = read(header if not file.exists() and header.exists() else file, hints, part)
    except MissingHints as missing:
        raise Refusal(f"{missing} Use {' and '.join(_OPTIONS[name] for name in missing.missing)}.") from None
    for warning in tracing.warnings:
        stderr.print(f"Warning: {warning}")
    return tracing
