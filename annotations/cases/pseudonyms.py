"""Turning a hospital's patient ids into names that keep one patient's cases together and say nothing else."""

import re

from django.utils.crypto import salted_hmac

from annotations.ecg.patients import Patient
from annotations.studies.models import Study

_PSEUDONYM = re.compile(r"pt-[0-9a-f]{20}")
_WHOLE_NUMBER_AS_DECIMAL = re.compile(r"(\d+)[.,]0")


def pseudonym(study: Study, patient_id: str) -> str:
    """Blank for no id or a placeholder. A pseudonym stays as it is, so that an export imports again."""
    if _PSEUDONYM.fullmatch(patient_id):
        return patient_id
    plain = patient_id.strip()
    if decimal := _WHOLE_NUMBER_AS_DECIMAL.fullmatch(plain):
        plain = decimal[1]
    plain = Patient(plain).real_id
    return f"pt-{keyed_digest(study, plain.casefold())[:20]}" if plain else ""


def keyed_digest(study: Study, text: str) -> str:
    """Equal for equal texts within a study. Without the site's secret key, no guess at the text can be checked."""
    return salted_hmac(f"ecgreview.pseudonyms.{study.slug}", text, algorithm="sha256").hexdigest()
