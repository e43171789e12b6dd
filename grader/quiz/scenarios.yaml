# The built-in scenarios. Every figure is invented: the ranges are believable, not measured.
format: 1
scenarios:
  screening:
    intro: A clinic screens symptom-free adults for a disease.
    one: a person
    many: people
    pronoun: who
    condition: has the disease
    no_condition: does not have the disease
    act: treat them
    wait: send them home
    prevalence: [0.5%, 8%]
    sensitivity: [70%, 98%]
    specificity: [88%, 97.5%]

  rapid_test:
    intro: During an outbreak, a doctor gives a rapid test for a virus to every patient with a cough.
    one: a patient
    many: patients
    pronoun: who
    condition: has the virus
    no_condition: does not have the virus
    second_test: a laboratory test
    act: prescribe an antiviral drug
    wait: advise rest alone
    miss_cost: [2, 25]
    prevalence: [4%, 35%]
    sensitivity: [62%, 95%]
    specificity: [84%, 98%]

  drug_test:
    intro: A sports league tests all its athletes for a banned drug.
    one: an athlete
    many: athletes
    pronoun: who
    condition: uses the drug
    no_condition: does not use the drug
    second_test: a second laboratory
    act: suspend them
    wait: let them compete
    miss_cost: [1, 4]
    false_alarm_cost: [2, 12]
    prevalence: [2%, 11.5%]
    sensitivity: [68%, 98%]
    specificity: [90%, 99%]

  spam:
    intro: A mail server runs every incoming email through a spam filter.
    one: an email
    many: emails
    condition: is spam
    no_condition: is legitimate
    positive: is flagged
    negative: is passed
    test: the filter
    second_test: a second filter
    act: block it
    wait: deliver it
    miss_cost: 1
    false_alarm_cost: [2, 30]
    prevalence: [5%, 45%]
    sensitivity: [72%, 98%]
    specificity: [88%, 97.5%]

  fraud:
    intro: A bank runs every online card payment through a fraud detector.
    one: a payment
    many: payments
    condition: is fraudulent
    no_condition: is genuine
    positive: is flagged
    negative: is cleared
    test: the detector
    second_test: an analyst
    act: decline it
    wait: approve it
    miss_cost: [5, 90]
    prevalence: [0.3%, 4%]
    sensitivity: [62%, 96%]
    specificity: [93%, 99.5%]

  faulty_parts:
    intro: A factory uses a camera to inspect every part that it makes.
    one: a part
    many: parts
    condition: is faulty
    no_condition: is sound
    positive: fails inspection
    negative: passes inspection
    test: the camera
    second_test: an ultrasound scanner
    act: scrap it
    wait: ship it
    prevalence: [2%, 11.5%]
    sensitivity: [70%, 98%]
    specificity: [86%, 98%]

  witness:
    intro: Every cab in a city is either blue or green. A witness names the colour of each cab that drives past at night.
    one: a cab
    many: cabs
    condition: is blue
    no_condition: is green
    positive: is identified as blue
    negative: is identified as green
    test: the witness
    second_test: a second witness
    act: question the blue cab company
    wait: question the green cab company
    miss_cost: [1, 9]
    false_alarm_cost: [1, 5]
    prevalence: [5%, 40%]
    sensitivity: [62%, 94%]
    specificity: [65%, 95%]

  baggage:
    intro: An airport scans every carry-on bag for prohibited items.
    one: a bag
    many: bags
    condition: contains a prohibited item
    no_condition: contains nothing prohibited
    positive: sets off the alarm
    negative: goes through quietly
    test: the scanner
    second_test: a second scanner
    act: search it
    wait: let it through
    miss_cost: [3, 80]
    prevalence: [1%, 9%]
    sensitivity: [70%, 98%]
    specificity: [80%, 97%]

  lie_detector:
    intro: An insurer puts everyone who files a claim through a lie detector.
    one: a claimant
    many: claimants
    pronoun: who
    condition: is lying
    no_condition: is telling the truth
    positive: fails the test
    negative: passes the test
    test: the lie detector
    second_test: a second examiner
    act: investigate the claim
    wait: pay the claim
    miss_cost: [2, 30]
    prevalence: [3%, 25%]
    sensitivity: [60%, 92%]
    specificity: [65%, 94%]

  plagiarism:
    intro: A university runs every essay through a plagiarism checker.
    one: an essay
    many: essays
    condition: is plagiarised
    no_condition: is original
    positive: is flagged
    negative: is cleared
    test: the checker
    second_test: a second program
    act: report it
    wait: accept it
    miss_cost: [1, 6]
    false_alarm_cost: [2, 15]
    prevalence: [3%, 18%]
    sensitivity: [60%, 96%]
    specificity: [90%, 99%]

  well_water:
    intro: A county uses a field kit to test every private well for arsenic.
    one: a well
    many: wells
    condition: is contaminated
    no_condition: is safe
    test: the kit
    second_test: a laboratory
    act: close it
    wait: keep it open
    prevalence: [3%, 30%]
    sensitivity: [68%, 97%]
    specificity: [78%, 97%]

  intrusion:
    intro: A company's security monitor examines every attempt to log in from a new device.
    one: an attempt
    many: attempts
    condition: comes from an intruder
    no_condition: comes from an employee
    positive: is flagged
    negative: is cleared
    test: the monitor
    second_test: a second monitor
    act: block it
    wait: allow it
    miss_cost: [5, 99]
    prevalence: [0.4%, 6%]
    sensitivity: [66%, 98%]
    specificity: [90%, 99%]

  crop_blight:
    intro: A farmer uses a drone to check every potato plant for blight.
    one: a plant
    many: plants
    condition: has blight
    no_condition: is healthy
    positive: is marked as diseased
    negative: is left unmarked
    test: the drone
    second_test: a farmhand
    act: pull it up
    wait: leave it in the ground
    miss_cost: [2, 40]
    prevalence: [4%, 30%]
    sensitivity: [64%, 96%]
    specificity: [76%, 97%]
