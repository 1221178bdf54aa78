import pytest


@pytest.fixture
def eaf():
    return elan_text


def elan_text(people, media="anna.wav", origin=0):
    """For each participant, a tier of utterances and a tier of emotions that depends on it."""
    slots, tiers, n = "", "", 0
    for person, marks in people.items():
        own = dependent = ""
        for start, end, text in marks:
            n += 2
            for at, time in enumerate((start, end), n):
                value = round(time * 1000 - origin)
                slots += f'<TIME_SLOT TIME_SLOT_ID="ts{at}" TIME_VALUE="{value}"/>'
            own += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="ts{n}" '
                f'TIME_SLOT_REF2="ts{n + 1}"><ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION>'
                "</ANNOTATION>"
            )
            dependent += (
                f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a{n + 1}" ANNOTATION_REF="a{n}">'
                f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
            )
        tiers += f'<TIER TIER_ID="{person}" PARTICIPANT="{person}">{own}</TIER>'
        tiers += f'<TIER TIER_ID="emotion@{person}" PARENT_REF="{person}">{dependent}</TIER>'
    return (
        '<ANNOTATION_DOCUMENT VERSION="3.0" xsi:noNamespaceSchemaLocation="EAFv3.0.xsd" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><HEADER><MEDIA_DESCRIPTOR '
        f'MEDIA_URL="file:///C:/study/{media}" MIME_TYPE="audio/x-wav" TIME_ORIGIN="{origin}"/>'
        f"</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>"
    )
