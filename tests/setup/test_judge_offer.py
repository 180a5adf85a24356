def test_doctor_and_setup_models_offer_a_judge_of_plans(user):
    user.api_seat("reader", [])
    user.configure(plans={"enabled": True})
    assert "setup-models --judge SEAT" in " ".join(user.quorum("doctor").stdout.split())

    assert "There is no seat" in user.quorum("setup-models", "--judge", "nobody").stderr
    assert user.quorum("setup-models", "--judge", "Reader").returncode == 0

    assert "reader compares plans" in " ".join(user.quorum("doctor").stdout.split())
