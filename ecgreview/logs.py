import logging


class ShortBrokerTrouble(logging.Filter):
    """Losing Redis loses no work, and Celery connects again by itself, so it is worth a line but no traceback."""

    def filter(self, record: logging.LogRecord) -> bool:
        from_redis = record.exc_info and type(record.exc_info[1]).__module__.startswith("redis.")
        if from_redis and record.name.startswith(("celery", "kombu")):
            record.exc_info = record.exc_text = None
        return True
