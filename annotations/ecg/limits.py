"""How large an ECG file may be. Readers check what a file declares before they allocate memory for it."""

from annotations.errors import Refusal

MB = 1024 * 1024

MAX_FILE_BYTES = 256 * MB  # HDF5 and NumPy files may be larger, because they are read a tracing at a time.
MAX_TEXT_BYTES = 64 * MB  # XML and tables, which take many times their size in memory.
MAX_UNPACKED_BYTES = 512 * MB
MAX_PIXELS = 80_000_000
MAX_PAGES = 1000
MAX_TRACINGS = 1_000_000
MAX_SECONDS = 3600
MAX_CHANNELS = 256
MAX_SAMPLES = 25_000_000  # Over all channels of a tracing.
MIN_RATE_HZ = 50
MAX_RATE_HZ = 32_000


def check_bytes(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise Refusal(
            f"The file holds {size / MB:,.0f} MB of data and the limit is {limit // MB} MB; export a smaller part."
        )


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Refusal(
            f"The picture has {width:,} × {height:,} pixels and the limit is {MAX_PIXELS // 10**6} million; "
            "save it at a lower resolution."
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise Refusal(f"The file has more than {MAX_PAGES:,} pages; split it into smaller files.")


def check_tracings(count: int) -> None:
    if count > MAX_TRACINGS:
        raise Refusal(f"The file has more than {MAX_TRACINGS:,} tracings; split it into smaller files.")


def check_rate(rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise Refusal(
            f"A sampling rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz; check the rate."
        )


def check_signal(n_channels: int, n_samples: float, rate_hz: float | None = None) -> None:
    if n_channels > MAX_CHANNELS:
        raise Refusal(
            f"The recording has {n_channels:,} channels and the limit is {MAX_CHANNELS}; export the ECG alone."
        )
    if rate_hz and n_samples / rate_hz > MAX_SECONDS:
        raise Refusal(f"The recording lasts more than {MAX_SECONDS // 60} minutes; export the part to be read.")
    if n_channels * n_samples > MAX_SAMPLES:
        raise Refusal(
            f"The recording has more than {MAX_SAMPLES // 10**6} million samples; export the part to be read."
        )
