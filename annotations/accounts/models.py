from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.db import models
from django.utils import timezone


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, email: str, password: str | None = None) -> "User":
        """For `manage createsuperuser`, which adds a further site administrator."""
        name = email.partition("@")[0]
        return self.create(name=name, email=email.lower(), password=make_password(password), is_admin=True)


class User(AbstractBaseUser):
    """A person. One who is known only from an imported table has no email address and cannot sign in."""

    name = models.CharField(max_length=150)
    email = models.EmailField(unique=True, null=True, blank=True)
    is_active = models.BooleanField(default=True)
    is_admin = models.BooleanField(
        default=False, help_text="A site administrator sets models' addresses and keys. It opens no study."
    )
    joined_at = models.DateTimeField(default=timezone.now)
    session_epoch = models.PositiveIntegerField(default=0, help_text="Raised to end all of the person's sessions.")

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}.{self.session_epoch}"

    @property
    def is_deactivated(self) -> bool:
        return bool(self.email) and not self.is_active


class SetupLink(models.Model):
    """The one-time link that makes the first account of an empty installation."""

    token_hash = models.CharField(max_length=64, unique=True)


class ResetLink(models.Model):
    """Lets a person back into their account, once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="reset_links")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    mailed = models.BooleanField(help_text="Sent to the person's address, rather than made by an administrator.")


class TokenQuerySet(models.QuerySet["Token"]):
    def live(self) -> Self:
        return self.filter(revoked_at=None, expires_at__gt=timezone.now())


class Token(models.Model):
    """Lets a script act as its owner. Only a hash of the secret is kept."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, help_text="Of the secret, by which its owner can tell it.")
    read_only = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    objects = TokenQuerySet.as_manager()

    class Meta:
        app_label = "api"  # Its table and migrations were released under that app.

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()
