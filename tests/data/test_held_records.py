"""The records of a user's file, as they pass between processes."""

import pickle

from ray import cloudpickle

from fieldlift.data.user_data import UserData


def test_either_pickler_gives_back_the_one_copy_that_is_in_use():
    data = UserData.from_json(b'[{"text": "a question"}]')
    assert pickle.loads(pickle.dumps(data)) is data
    assert pickle.loads(cloudpickle.dumps(data)) is data
