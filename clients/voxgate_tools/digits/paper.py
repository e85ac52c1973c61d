"""What Olsen reports on Gandalf, in percent. Each row has 1, 2, 5 and about 12.1 takes a digit."""

# By handset, and then by the number of components or cohort speakers.
type Results = dict[str, dict[int, tuple[float, float, float, float]]]

# EER of the projection models.
TABLE_2: Results = {
    "same": {
        1: (25.7, 22.4, 17.6, 15.8),
        2: (22.3, 18.1, 13.3, 11.6),
        5: (16.7, 11.8, 8.2, 6.7),
        10: (13.1, 9.1, 5.6, 4.7),
        20: (12.5, 8.3, 5.2, 4.1),
        40: (11.7, 7.9, 4.9, 4.0),
    },
    "other": {
        1: (33.9, 30.3, 27.3, 26.3),
        2: (30.7, 26.9, 24.4, 23.0),
        5: (24.6, 20.6, 18.0, 16.8),
        10: (21.4, 18.0, 15.6, 14.2),
        20: (21.4, 18.0, 15.3, 13.6),
        40: (20.7, 17.8, 14.6, 13.2),
    },
}
# EER of the triphone GMMs.
TABLE_3: Results = {
    "same": {
        0: (19.0, 10.6, 7.2, 6.6),
        1: (19.2, 14.6, 9.4, 9.3),
        2: (17.5, 10.8, 6.2, 5.7),
        5: (17.8, 9.8, 5.4, 4.7),
        10: (17.7, 9.4, 5.3, 4.5),
        20: (17.7, 9.4, 5.7, 4.7),
        40: (18.0, 9.2, 5.7, 4.5),
    },
    "other": {
        0: (30.5, 25.9, 23.9, 23.5),
        1: (30.0, 26.9, 24.3, 24.1),
        2: (28.5, 24.3, 21.3, 21.1),
        5: (27.7, 22.6, 19.7, 19.4),
        10: (27.9, 22.2, 19.9, 18.7),
        20: (28.3, 22.4, 20.1, 19.3),
        40: (28.3, 22.3, 19.7, 18.8),
    },
}
# Misidentified by the projection models.
TABLE_4: Results = {
    "same": {
        1: (73.2, 63.7, 56.3, 50.4),
        2: (62.7, 52.1, 40.9, 34.4),
        5: (46.0, 33.4, 21.2, 16.8),
        10: (36.9, 26.1, 13.5, 10.0),
        20: (32.2, 22.1, 11.5, 7.8),
        40: (27.7, 16.4, 8.0, 5.2),
    },
    "other": {
        1: (83.9, 81.4, 77.8, 74.7),
        2: (78.7, 73.4, 66.9, 62.9),
        5: (65.2, 57.4, 47.7, 44.5),
        10: (59.1, 50.5, 39.5, 36.1),
        20: (55.6, 47.8, 37.6, 33.3),
        40: (50.3, 39.6, 29.2, 25.0),
    },
}
# Misidentified by the triphone GMMs.
TABLE_5: Results = {
    "same": {0: (39.1, 18.8, 8.9, 6.5)},
    "other": {0: (70.5, 56.0, 48.7, 44.4)},
}
# Values stored per triphone: the projection model's, and the mixtures' where the paper gives them.
PROJECTION_VALUES = 72
GMM_VALUES = (72, None, 216, 216)
