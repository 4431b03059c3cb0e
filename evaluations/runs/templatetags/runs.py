from datetime import timedelta

from django import template

register = template.Library()


@register.filter
def dollars(amount: float) -> str:
    """Amounts under a cent keep two digits, so that one cheap call does not look free."""
    return f"${amount:.{1 - int(f'{amount:e}'.partition('e')[2])}f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


@register.filter
def roughly(span: timedelta) -> str:
    minutes = round(span.total_seconds() / 60)
    if minutes < 1:
        return "under a minute"
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
