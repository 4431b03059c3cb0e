from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.accounts.access import SignedInRequest, admin_required, link_to, sign_in
from annotations.accounts.models import User
from annotations.accounts.pages.forms import NewAccountForm
from annotations.errors import Refusal
from annotations.studies import membership
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.design import create_study, may_create_studies
from annotations.studies.models import Invitation, Role
from annotations.studies.pages.forms import ROLE_DUTIES, InvitationForm, NewStudyForm, RolesForm


def create(request: SignedInRequest) -> HttpResponse:
    if not may_create_studies(request.user):
        raise PermissionDenied("Site administrators and people who lead a study can create one.")
    form = NewStudyForm(request.POST or None, request.FILES or None, request.user)
    if form.is_valid():
        study = create_study(form.cleaned_data["slug"], form.definition, request.user)
        return redirect("home:overview" if study.tasks.exists() else "editor:tasks", study.slug)
    return render(request, "studies/new.html", {"form": form})


@admin_required
@require_POST
def take_on(request: SignedInRequest, study: str) -> HttpResponse:
    leaderless = get_object_or_404(membership.without_a_lead(), slug=study)
    membership.add_member(leaderless, request.user, [Role.LEAD], request.user)
    return redirect("home:overview", study)


@member_required(Role.LEAD)
def members(request: StudyRequest) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        membership.invite(request.member, **form.cleaned_data)
        messages.success(request, "The link is ready. Copy it and send it to one person.")
        return redirect("studies:members", request.study.slug)
    invitations = request.study.invitations.pending().order_by("-expires_at")
    context = {
        "form": form,
        "roles": list(Role),
        "members": request.study.members.current().select_related("user").order_by("name"),
        "invitations": [(invitation, _link(request, invitation)) for invitation in invitations],
    }
    return render(request, "studies/members.html", context)


@member_required(Role.LEAD)
@require_POST
def set_roles(request: StudyRequest, member_id: int) -> HttpResponse:
    member = get_object_or_404(request.study.members.current(), pk=member_id)
    form = RolesForm(request.POST)
    if not form.is_valid():
        raise Refusal("That is not a role.")
    membership.set_roles(member, form.cleaned_data["roles"], request.user)
    messages.success(
        request, f"Saved the roles of {member}." if member.roles else f"Removed {member}. Their work stays."
    )
    if member == request.member and not member.is_lead:
        return redirect("home:studies")
    return redirect("studies:members", request.study.slug)


@member_required(Role.LEAD)
@require_POST
def revoke(request: StudyRequest, invitation_id: UUID) -> HttpResponse:
    membership.revoke(get_object_or_404(request.study.invitations, pk=invitation_id), request.user)
    messages.success(request, "The link no longer works.")
    return redirect("studies:members", request.study.slug)


@login_not_required
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = membership.pending_invitation(token)
    if invitation is None:
        return render(request, "accounts/link_spent.html", status=404)
    overview = reverse("home:overview", args=[invitation.study.slug])
    form = NewAccountForm(request.POST or None)
    if request.method == "POST" and isinstance(request.user, User):
        membership.accept(invitation, request.user)
        return redirect(overview)
    if settings.PASSWORD_SIGN_IN and form.is_valid():
        return sign_in(request, membership.accept_as_newcomer(invitation, **form.cleaned_data), overview)
    duties = {Role(role).label: ROLE_DUTIES[role] for role in invitation.roles}
    context = {"invitation": invitation, "token": token, "duties": duties, "form": form}
    return render(request, "studies/join.html", context)


def _link(request: HttpRequest, invitation: Invitation) -> str:
    return link_to(request, reverse("studies:join", args=[membership.token_of(invitation)]))
