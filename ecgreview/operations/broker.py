from django.conf import settings


def broker_answers() -> bool:
    """Always true of a site that needs none."""
    if not settings.REDIS_URL:
        return True
    from redis import Redis, RedisError
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    options = {"socket_connect_timeout": 2, "socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
    try:
        with Redis.from_url(settings.REDIS_URL, **options) as broker:
            return bool(broker.ping())
    except RedisError:
        return False
