"""Play a logged episode again. Its actions, and the replies of a user or a judge, determine what was seen."""

from collections.abc import Iterator
from contextlib import contextmanager

from fieldlift.bridge.turns import LoggedReplies, NotInLog
from fieldlift.envs.base import close_attempt
from fieldlift.envs.walkthrough import Walkthrough, following
from fieldlift.envs.world import World
from fieldlift.errors import FieldliftError
from fieldlift.records import Episode, Experience, Observation


def replay_episode(env: World, episode: Episode) -> Experience:
    task = env.task_at(episode.task)
    replies = LoggedReplies(episode.replies)
    with _replaying(env, episode, replies) as walk:
        walk.play(following(episode.steps))
        replies.check_all_used()
    return Experience.of(task, walk.seen, episode.steps, episode.outcome, episode.retrieved, episode.thoughts)


def replay_opening(env: World, episode: Episode) -> Observation | None:
    """Return the episode's first observation if a model had a part in it, and None otherwise."""
    if not (episode.replies and episode.replies[0].steps == 0):
        return None
    with _replaying(env, episode, LoggedReplies(episode.replies)) as walk:
        return walk.observe()


@contextmanager
def _replaying(env: World, episode: Episode, replies: LoggedReplies) -> Iterator[Walkthrough]:
    attempt = env.start(episode.task)
    try:
        yield Walkthrough(attempt, replies)
    except NotInLog as difference:
        raise FieldliftError(
            f"The environment is not deterministic: when task {episode.task} of seed {env.seed} was "
            f"replayed, {difference}. Its questions must follow from the task, the actions and the earlier "
            "replies. Look for the date, random ids, a global generator or a changed data file."
        ) from None
    finally:
        close_attempt(attempt)
