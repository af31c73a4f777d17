"""The part of framing that remembers: it holds hidden members' places, and hides changes of detector."""

from math import copysign, exp

from msgspec import Struct, field
from msgspec.structs import replace

from foveate.control.composition import Outline
from foveate.control.framing import Member, Subject
from foveate.geometry.box import Box
from foveate.geometry.limits import clamp
from foveate.geometry.view import View

OUTLINE_S = 0.4
"""The time constant of the low-pass filter on the subject's outline."""
HANDOVER_S = 0.6
"""Once a face is lost, the head's box takes about this long to drift to its estimate."""
FADE_S = 3.0
"""The time constant with which the aim goes over to another detector's box."""
WIDEST_FILL = 0.8
"""The share of the widest view that a group's faces may span."""


class _MemberState(Struct, array_like=True):
    """A member as last seen."""

    member: Member
    view: View
    offset: tuple[float, float] = (0.0, 0.0)
    """From the head's box to the one that is framed, in face heights."""
    handover_until_s: float = 0.0

    def update(self, now: Member, view: View, now_s: float, elapsed_s: float) -> None:
        """Around a change of detector, a head that shifts on its body has not moved."""
        before, fade = self.member, exp(-elapsed_s / FADE_S)
        x, y = self.offset[0] * fade, self.offset[1] * fade
        if before.face != now.face:
            self.handover_until_s = now_s + (0.0 if now.face else HANDOVER_S)
        if now_s <= self.handover_until_s and before.body and now.body:
            head_box, body = self.view.warp(before.head_box, view), self.view.warp(before.body, view)
            if head_box and body:
                dx, dy = _slip_px(head_box, body, now.head_box, now.body)
                x, y = x - dx / now.head_box.h, y - dy / now.head_box.h
        self.member, self.view, self.offset = now, view, (x, y)

    def framed(self, view: View) -> Member | None:
        """As that view shows them, if they have stayed where they were. None if that is behind the camera."""
        member, box = self.member, self.member.head_box
        if self.offset != (0.0, 0.0):
            box = box.shifted(self.offset[0] * box.h, self.offset[1] * box.h)
        if view == self.view:
            return replace(member, head_box=box)
        head_box, body = self.view.warp(box, view), member.body and self.view.warp(member.body, view)
        return head_box and replace(member, head_box=head_box, body=body)


class Framer(Struct):
    members: tuple[int, ...] = ()
    states: list[_MemberState] = field(default_factory=list)
    outline: Outline = Outline()
    spread_per_s: float = 0.0
    """How fast the outline's side grows."""
    direction: tuple[float, float] = (0.0, 0.0)
    """The pan and tilt of the aim point."""
    findable: float = 0.0
    """The least share of the picture's height at which the largest face would be found again."""
    waiting: bool = False
    """Tracking waits for someone whom the operator chose."""
    updated_s: float = 0.0

    @property
    def group(self) -> bool:
        return len(self.members) > 1

    @property
    def last_face(self) -> float:
        """`outline.face` without the filter."""
        return max(state.member.head_box.h / abs(state.view.focal_px[1]) for state in self.states)

    def update(self, seen: Subject, view: View, now_s: float, widest_px: float) -> Subject:
        """The subject to steer by. `widest_px` is the widest view that the zoom may give, in these pixels."""
        elapsed_s, self.updated_s = now_s - self.updated_s, now_s
        states = {state.member.id: state for state in self.states if state.member.id in seen.members}
        for member in seen.in_sight:
            states.setdefault(member.id, _MemberState(member, view)).update(member, view, now_s, elapsed_s)
        self.states = list(states.values())
        people = [person for state in self.states if (person := state.framed(view))]
        subject = Subject.of(tuple(sorted([person.id for person in people])), people)

        outline = Outline.of(subject, view)
        if subject.members == self.members:
            share = 1 - exp(-elapsed_s / OUTLINE_S)
            self.spread_per_s += share * ((outline.side - self.outline.side) / OUTLINE_S - self.spread_per_s)
            self.outline = self.outline.toward(outline, share)
        else:
            self.outline, self.spread_per_s = outline, 0.0
        if len(people) > 1:
            subject = _with_the_majority(subject, widest_px)
        self.members, self.direction = subject.members, view.direction(*subject.aim_px)
        self.findable = seen.findable_px / view.height
        return subject


def _with_the_majority(group: Subject, widest_px: float) -> Subject:
    """A group that no view can hold would lose both its ends, so the aim stays with the end that has more.

    Whoever has been tracked longest breaks a tie.
    """
    (x, y), excess_px = group.aim_px, (group.extent_px.w - WIDEST_FILL * widest_px) / 2
    if excess_px <= 0:
        return group
    first = group.members[0]
    votes = sum(
        copysign(1.5 if each.id == first else 1, each.head_box.centre[0] - x) for each in group.in_sight
    )
    return replace(group, aim_px=(x + copysign(excess_px, votes), y))


def _slip_px(head_box: Box, body: Box, new_head_box: Box, new_body: Box) -> tuple[float, float]:
    """How far a head has shifted both in the room and on its body. An arm can shift the body's box."""
    (x, y), (new_x, new_y) = head_box.centre, new_head_box.centre
    dx, dy = new_x - x, new_y - y
    body_dx, body_dy = new_body.centre[0] - body.centre[0], new_body.y - body.y
    return clamp(dx - body_dx, (min(dx, 0), max(dx, 0))), clamp(dy - body_dy, (min(dy, 0), max(dy, 0)))
