apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Cluster
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.pipelinesCount
      name: Pipelines
      type: integer
    - jsonPath: .status.targetsCount
      name: Targets
      type: integer
    - jsonPath: .status.unassignedTargets
      name: Unassigned
      type: integer
    - jsonPath: .status.subscriptionsCount
      name: Subs
      type: integer
    - jsonPath: .status.inputsCount
      name: Inputs
      type: integer
    - jsonPath: .status.outputsCount
      name: Outputs
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A group of gNMIc collector pods. Pipelines say what they collect.
        properties:
          spec:
            description: The collector pods to run.
            properties:
              actions:
                additionalProperties:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                description: >-
                  Actions for `event-trigger` Processors, by lower-case name, as gNMIc documents
                  them. The collector reads them at start, so a change rolls the pods.
                type: object
              affinity:
                description: >-
                  The pods' affinity. Without a `podAntiAffinity` or `topologySpreadConstraints`,
                  they prefer separate nodes.
                properties:
                  nodeAffinity:
                    description: Describes node affinity scheduling rules for the pod.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                          expressions specified by this field, but it may choose a node that violates one or
                          more of the expressions. The node that is most preferred is the one with the
                          greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding "weight"
                          to the sum if the node matches the corresponding matchExpressions; the node(s)
                          with the highest sum are the most preferred.
                        items:
                          description: >-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                            also a no-op).
                          properties:
                            preference:
                              description: A node selector term, associated with the corresponding weight.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements by node's labels.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: A list of node selector requirements by node's fields.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            weight:
                              description: >-
                                Weight associated with matching the corresponding nodeSelectorTerm, in the
                                range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the affinity requirements specified by this field are not met at scheduling
                          time, the pod will not be scheduled onto the node. If the affinity requirements
                          specified by this field cease to be met at some point during pod execution (e.g.
                          due to an update), the system may or may not try to eventually evict the pod from
                          its node.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms. The terms are ORed.
                            items:
                              description: >-
                                A null or empty node selector term matches no objects. The requirements of them
                                are ANDed. The TopologySelectorTerm type implements a subset of the
                                NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements by node's labels.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: A list of node selector requirements by node's fields.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                    type: object
                  podAffinity:
                    description: >-
                      Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                      node, zone, etc. as some other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                          expressions specified by this field, but it may choose a node that violates one or
                          more of the expressions. The node that is most preferred is the one with the
                          greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding "weight"
                          to the sum if the node has pods which matches the corresponding podAffinityTerm;
                          the node(s) with the highest sum are the most preferred.
                        items:
                          description: >-
                            The weights of all of the matched WeightedPodAffinityTerm fields are added
                            per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: >-
                                weight associated with matching the corresponding podAffinityTerm, in the range
                                1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the affinity requirements specified by this field are not met at scheduling
                          time, the pod will not be scheduled onto the node. If the affinity requirements
                          specified by this field cease to be met at some point during pod execution (e.g.
                          due to a pod label update), the system may or may not try to eventually evict the
                          pod from its node. When there are multiple elements, the lists of nodes
                          corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                        items:
                          description: >-
                            Defines a set of pods (namely those matching the labelSelector relative to the
                            given namespace(s)) that this pod should be co-located (affinity) or not
                            co-located (anti-affinity) with, where co-located is defined as running on a node whose
                            value of the label with key <topologyKey> matches that of any node on which a pod
                            of the set of pods is running
                          properties:
                            labelSelector:
                              description: >-
                                A label query over a set of resources, in this case pods. If it's null, this
                                PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            matchLabelKeys:
                              description: >-
                                MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                select the group of existing pods which pods will be taken into consideration for
                                the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                labels will be ignored. The default value is empty. The same key is forbidden to
                                exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            mismatchLabelKeys:
                              description: >-
                                MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key notin
                                (value)` to select the group of existing pods which pods will be taken into
                                consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                incoming pod labels will be ignored. The default value is empty. The same key is
                                forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: >-
                                A label query over the set of namespaces that the term applies to. The term is
                                applied to the union of the namespaces selected by this field and the ones listed
                                in the namespaces field. null selector and null or empty namespaces list means
                                "this pod's namespace". An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            namespaces:
                              description: >-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field and the
                                ones selected by namespaceSelector. null or empty namespaces list and null
                                namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                            topologyKey:
                              description: >-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                the pods matching the labelSelector in the specified namespaces, where
                                co-located is defined as running on a node whose value of the label with key topologyKey
                                matches that of any node on which any of the selected pods is running. Empty
                                topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                    type: object
                  podAntiAffinity:
                    description: >-
                      Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                      the same node, zone, etc. as some other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the
                          anti-affinity expressions specified by this field, but it may choose a node that violates
                          one or more of the expressions. The node that is most preferred is the one with
                          the greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                          etc.), compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node has pods which matches the corresponding
                          podAffinityTerm; the node(s) with the highest sum are the most preferred.
                        items:
                          description: >-
                            The weights of all of the matched WeightedPodAffinityTerm fields are added
                            per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: >-
                                weight associated with matching the corresponding podAffinityTerm, in the range
                                1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the anti-affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                          requirements specified by this field cease to be met at some point during pod
                          execution (e.g. due to a pod label update), the system may or may not try to eventually
                          evict the pod from its node. When there are multiple elements, the lists of nodes
                          corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                          satisfied.
                        items:
                          description: >-
                            Defines a set of pods (namely those matching the labelSelector relative to the
                            given namespace(s)) that this pod should be co-located (affinity) or not
                            co-located (anti-affinity) with, where co-located is defined as running on a node whose
                            value of the label with key <topologyKey> matches that of any node on which a pod
                            of the set of pods is running
                          properties:
                            labelSelector:
                              description: >-
                                A label query over a set of resources, in this case pods. If it's null, this
                                PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            matchLabelKeys:
                              description: >-
                                MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                select the group of existing pods which pods will be taken into consideration for
                                the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                labels will be ignored. The default value is empty. The same key is forbidden to
                                exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            mismatchLabelKeys:
                              description: >-
                                MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key notin
                                (value)` to select the group of existing pods which pods will be taken into
                                consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                incoming pod labels will be ignored. The default value is empty. The same key is
                                forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: >-
                                A label query over the set of namespaces that the term applies to. The term is
                                applied to the union of the namespaces selected by this field and the ones listed
                                in the namespaces field. null selector and null or empty namespaces list means
                                "this pod's namespace". An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            namespaces:
                              description: >-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field and the
                                ones selected by namespaceSelector. null or empty namespaces list and null
                                namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                            topologyKey:
                              description: >-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                the pods matching the labelSelector in the specified namespaces, where
                                co-located is defined as running on a node whose value of the label with key topologyKey
                                matches that of any node on which any of the selected pods is running. Empty
                                topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                    type: object
                type: object
              api:
                description: The ports on which the pods listen.
                properties:
                  gnmiPort:
                    description: >-
                      A port on which each pod serves its data over gNMI Get and Subscribe. Pipelines
                      with Processors on their Outputs are left out.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  gnmiResources:
                    description: >-
                      CPU and memory for the container that serves `gnmiPort`. Unset means requests
                      of 10m and 32Mi, and a limit of 1Gi.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                          This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: >-
                                Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                where this field is used. It makes that resource available inside a container.
                              type: string
                            request:
                              description: >-
                                Request is the name chosen for a request in the referenced claim. If empty,
                                everything from the claim is made available, otherwise only the result of this
                                request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                    type: object
                  restPort:
                    default: 7890
                    description: The port of the collector's REST API, through which the operator configures it.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  tls:
                    description: >-
                      Mutual TLS for the REST API and the gNMI port. Only the operator, and clients
                      of the CAs in `bundleRef`, are let in.
                    properties:
                      bundleRef:
                        description: "A ConfigMap whose key `ca.crt` holds the CAs of the other side: of the API's further clients, of devices that dial out, or of devices that are dialled."
                        type: string
                      issuerGroup:
                        description: The API group of an external issuer. Unset means `cert-manager.io`.
                        type: string
                      issuerKind:
                        description: >-
                          The issuer's kind, such as `ClusterIssuer`. Unset means an `Issuer` in this
                          namespace.
                        type: string
                      issuerRef:
                        description: >-
                          The cert-manager issuer that signs the certificate. With none, the operator
                          signs and renews it itself.
                        type: string
                      names:
                        description: >-
                          Further DNS names and IP addresses for the certificate, such as a load
                          balancer's.
                        items:
                          maxLength: 253
                          minLength: 1
                          type: string
                        maxItems: 100
                        type: array
                      useCSIDriver:
                        description: >-
                          Give each pod a key of its own through cert-manager's CSI driver. It needs
                          `issuerRef`.
                        type: boolean
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .gnmiPort
                  message: must differ from restPort
                  rule: "!has(self.gnmiPort) || self.gnmiPort != self.restPort"
              clientTLS:
                description: >-
                  A client certificate, and with `bundleRef` the CAs to trust, for all devices
                  whose TargetProfile has none of its own.
                properties:
                  bundleRef:
                    description: "A ConfigMap whose key `ca.crt` holds the CAs of the other side: of the API's further clients, of devices that dial out, or of devices that are dialled."
                    type: string
                  issuerGroup:
                    description: The API group of an external issuer. Unset means `cert-manager.io`.
                    type: string
                  issuerKind:
                    description: >-
                      The issuer's kind, such as `ClusterIssuer`. Unset means an `Issuer` in this
                      namespace.
                    type: string
                  issuerRef:
                    description: >-
                      The cert-manager issuer that signs the certificate. With none, the operator
                      signs and renews it itself.
                    type: string
                  names:
                    description: >-
                      Further DNS names and IP addresses for the certificate, such as a load
                      balancer's.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  useCSIDriver:
                    description: >-
                      Give each pod a key of its own through cert-manager's CSI driver. It needs
                      `issuerRef`.
                    type: boolean
                type: object
              connections:
                description: How devices are dialled.
                properties:
                  handshakeFirst:
                    default: true
                    description: >-
                      Whether the operator first tries a handshake with each device, without
                      credentials, and hands those that answer to the collector first. The others still get
                      their turn.
                    type: boolean
                  loginTimeout:
                    description: >-
                      How long a device may take to answer its login. The collector does nothing else
                      meanwhile, so after this long its pod is replaced and the device is held back.
                      Unset means 1m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                      rule: >-
                        self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                    - message: must be at least 5s
                      rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('5s')"
                  perSecond:
                    description: >-
                      The most device logins a second, for all pods together. Unset or 0 means no
                      limit.
                    format: int32
                    minimum: 0.0
                    type: integer
                type: object
              env:
                description: Environment variables for the collector container.
                items:
                  description: EnvVar represents an environment variable present in a Container.
                  properties:
                    name:
                      description: Name of the environment variable. Must be a C_IDENTIFIER.
                      type: string
                    value:
                      description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                      type: string
                    valueFrom:
                      description: >-
                        Source for the environment variable's value. Cannot be used if value is not
                        empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: The key to select.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key must be defined
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                        fieldRef:
                          description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                        resourceFieldRef:
                          description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                          properties:
                            containerName:
                              description: "Container name: required for volumes, optional for env vars"
                              type: string
                            divisor:
                              description: Specifies the output format of the exposed resources, defaults to "1"
                              x-kubernetes-int-or-string: true
                            resource:
                              description: "Required: resource to select"
                              type: string
                          required:
                          - resource
                          type: object
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must be a valid secret key.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must be defined
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              grpcTunnel:
                description: >-
                  A tunnel server in each pod, for devices that dial out. TunnelTargetPolicies
                  say which are taken.
                properties:
                  port:
                    description: The port of the tunnel server.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  service:
                    description: The Service through which devices reach the tunnel server.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Service.
                        type: object
                      ipFamilyPolicy:
                        description: >-
                          Whether the Service has both an IPv4 and an IPv6 address. Unset means
                          `SingleStack`.
                        enum:
                        - SingleStack
                        - PreferDualStack
                        - RequireDualStack
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Service.
                        type: object
                      loadBalancerClass:
                        description: >-
                          The kind of load balancer. Kubernetes lets it change only if the Service is
                          deleted.
                        type: string
                      loadBalancerSourceRanges:
                        description: >-
                          The networks, as CIDRs, from which the load balancer takes devices. Unset means
                          all.
                        items:
                          type: string
                        maxItems: 1000
                        type: array
                      type:
                        default: LoadBalancer
                        description: The type of the Service.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                  tls:
                    description: >-
                      TLS for the tunnel server. With `bundleRef`, devices must show a certificate
                      too.
                    properties:
                      bundleRef:
                        description: "A ConfigMap whose key `ca.crt` holds the CAs of the other side: of the API's further clients, of devices that dial out, or of devices that are dialled."
                        type: string
                      issuerGroup:
                        description: The API group of an external issuer. Unset means `cert-manager.io`.
                        type: string
                      issuerKind:
                        description: >-
                          The issuer's kind, such as `ClusterIssuer`. Unset means an `Issuer` in this
                          namespace.
                        type: string
                      issuerRef:
                        description: >-
                          The cert-manager issuer that signs the certificate. With none, the operator
                          signs and renews it itself.
                        type: string
                      names:
                        description: >-
                          Further DNS names and IP addresses for the certificate, such as a load
                          balancer's.
                        items:
                          maxLength: 253
                          minLength: 1
                          type: string
                        maxItems: 100
                        type: array
                      useCSIDriver:
                        description: >-
                          Give each pod a key of its own through cert-manager's CSI driver. It needs
                          `issuerRef`.
                        type: boolean
                    type: object
                required:
                - port
                type: object
              image:
                description: The gNMIc image, version 0.47.0 or later.
                minLength: 1
                type: string
              imagePullSecrets:
                description: Secrets for pulling the image.
                items:
                  description: >-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                      type: string
                  required:
                  - name
                  type: object
                type: array
              networkPolicy:
                description: >-
                  Closes the REST API, which shows device passwords, to all but the operator and
                  the given scrapers. Of the other ports, it opens those in use. It needs a network
                  plugin that enforces NetworkPolicies.
                properties:
                  scrapers:
                    description: >-
                      Who else may reach the REST port, which also serves the collector's own
                      `/metrics`.
                    items:
                      description: >-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain
                        combinations of fields are allowed
                      properties:
                        ipBlock:
                          description: >-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: >-
                                cidr is a string representing the IPBlock Valid examples are "192.168.1.0/24"
                                or "2001:db8::/64"
                              type: string
                            except:
                              description: >-
                                except is a slice of CIDRs that should not be included within an IPBlock Valid
                                examples are "192.168.1.0/24" or "2001:db8::/64" Except values will be rejected
                                if they are outside the cidr range
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the namespaces selected by namespaceSelector. Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the Namespaces selected by NamespaceSelector. Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                      type: object
                    maxItems: 100
                    type: array
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: Labels that the pods' nodes must have.
                type: object
              podAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for the pods. The operator's own keys win.
                type: object
              podLabels:
                additionalProperties:
                  type: string
                description: Labels for the pods. The operator's own keys win.
                type: object
              podSecurityContext:
                description: >-
                  The pods' security context. It replaces the default, which meets the
                  `restricted` level as user 65532.
                properties:
                  appArmorProfile:
                    description: >-
                      appArmorProfile is the AppArmor options to use by the containers in this pod.
                      Note that this field cannot be set when spec.os.name is windows.
                    properties:
                      localhostProfile:
                        description: >-
                          localhostProfile indicates a profile loaded on the node that should be used.
                          The profile must be preconfigured on the node to work. Must match the loaded name
                          of the profile. Must be set if and only if type is "Localhost".
                        type: string
                      type:
                        description: "type indicates which kind of AppArmor profile will be applied. Valid options are:   Localhost - a profile pre-loaded on the node.   RuntimeDefault - the container runtime's default profile.   Unconfined - no AppArmor enforcement."
                        type: string
                    required:
                    - type
                    type: object
                  fsGroup:
                    description: |-
                      A special supplemental group that applies to all containers in a pod. Some volume types allow the Kubelet to change the ownership of that volume to be owned by the pod:

                      1. The owning GID will be the FSGroup 2. The setgid bit is set (new files created in the volume will be owned by FSGroup) 3. The permission bits are OR'd with rw-rw----

                      If unset, the Kubelet will not modify the ownership and permissions of any volume. Note that this field cannot be set when spec.os.name is windows.
                    format: int64
                    type: integer
                  fsGroupChangePolicy:
                    description: "fsGroupChangePolicy defines behavior of changing ownership and permission of the volume before being exposed inside Pod. This field will only apply to volume types which support fsGroup based ownership(and permissions). It will have no effect on ephemeral volume types such as: secret, configmaps and emptydir. Valid values are \"OnRootMismatch\" and \"Always\". If not specified, \"Always\" is used. Note that this field cannot be set when spec.os.name is windows."
                    type: string
                  runAsGroup:
                    description: >-
                      The GID to run the entrypoint of the container process. Uses runtime default if
                      unset. May also be set in SecurityContext.  If set in both SecurityContext and
                      PodSecurityContext, the value specified in SecurityContext takes precedence for
                      that container. Note that this field cannot be set when spec.os.name is windows.
                    format: int64
                    type: integer
                  runAsNonRoot:
                    description: >-
                      Indicates that the container must run as a non-root user. If true, the Kubelet
                      will validate the image at runtime to ensure that it does not run as UID 0 (root)
                      and fail to start the container if it does. If unset or false, no such
                      validation will be performed. May also be set in SecurityContext.  If set in both
                      SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                      precedence.
                    type: boolean
                  runAsUser:
                    description: >-
                      The UID to run the entrypoint of the container process. Defaults to user
                      specified in image metadata if unspecified. May also be set in SecurityContext.  If set
                      in both SecurityContext and PodSecurityContext, the value specified in
                      SecurityContext takes precedence for that container. Note that this field cannot be set
                      when spec.os.name is windows.
                    format: int64
                    type: integer
                  seLinuxChangePolicy:
                    description: |-
                      seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod. It has no effect on nodes that do not support SELinux or to volumes does not support SELinux. Valid values are "MountOption" and "Recursive".

                      "Recursive" means relabeling of all files on all Pod volumes by the container runtime. This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                      "MountOption" mounts all eligible Pod volumes with `-o context` mount option. This requires all Pods that share the same volume to use the same SELinux label. It is not possible to share the same volume among privileged and unprivileged Pods. Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their CSIDriver instance. Other volumes are always re-labelled recursively. "MountOption" value is allowed only when SELinuxMount feature gate is enabled.

                      If not specified and SELinuxMount feature gate is enabled, "MountOption" is used. If not specified and SELinuxMount feature gate is disabled, "MountOption" is used for ReadWriteOncePod volumes and "Recursive" for all other volumes.

                      This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                      All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state. Note that this field cannot be set when spec.os.name is windows.
                    type: string
                  seLinuxOptions:
                    description: >-
                      The SELinux context to be applied to all containers. If unspecified, the
                      container runtime will allocate a random SELinux context for each container.  May also
                      be set in SecurityContext.  If set in both SecurityContext and
                      PodSecurityContext, the value specified in SecurityContext takes precedence for that container.
                      Note that this field cannot be set when spec.os.name is windows.
                    properties:
                      level:
                        description: Level is SELinux level label that applies to the container.
                        type: string
                      role:
                        description: Role is a SELinux role label that applies to the container.
                        type: string
                      type:
                        description: Type is a SELinux type label that applies to the container.
                        type: string
                      user:
                        description: User is a SELinux user label that applies to the container.
                        type: string
                    type: object
                  seccompProfile:
                    description: >-
                      The seccomp options to use by the containers in this pod. Note that this field
                      cannot be set when spec.os.name is windows.
                    properties:
                      localhostProfile:
                        description: >-
                          localhostProfile indicates a profile defined in a file on the node should be
                          used. The profile must be preconfigured on the node to work. Must be a descending
                          path, relative to the kubelet's configured seccomp profile location. Must be set
                          if type is "Localhost". Must NOT be set for any other type.
                        type: string
                      type:
                        description: |-
                          type indicates which kind of seccomp profile will be applied. Valid options are:

                          Localhost - a profile defined in a file on the node should be used. RuntimeDefault - the container runtime default profile should be used. Unconfined - no profile should be applied.
                        type: string
                    required:
                    - type
                    type: object
                  supplementalGroups:
                    description: >-
                      A list of groups applied to the first process run in each container, in
                      addition to the container's primary GID and fsGroup (if specified).  If the
                      SupplementalGroupsPolicy feature is enabled, the supplementalGroupsPolicy field determines
                      whether these are in addition to or instead of any group memberships defined in the
                      container image. If unspecified, no additional groups are added, though group
                      memberships defined in the container image may still be used, depending on the
                      supplementalGroupsPolicy field. Note that this field cannot be set when spec.os.name
                      is windows.
                    items:
                      format: int64
                      type: integer
                    type: array
                  supplementalGroupsPolicy:
                    description: >-
                      Defines how supplemental groups of the first container processes are
                      calculated. Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                      (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be
                      enabled and the container runtime must implement support for this feature. Note that
                      this field cannot be set when spec.os.name is windows.
                    type: string
                  sysctls:
                    description: >-
                      Sysctls hold a list of namespaced sysctls used for the pod. Pods with
                      unsupported sysctls (by the container runtime) might fail to launch. Note that this field
                      cannot be set when spec.os.name is windows.
                    items:
                      description: Sysctl defines a kernel parameter to be set
                      properties:
                        name:
                          description: Name of a property to set
                          type: string
                        value:
                          description: Value of a property to set
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                  windowsOptions:
                    description: >-
                      The Windows specific settings applied to all containers. If unspecified, the
                      options within a container's SecurityContext will be used. If set in both
                      SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                      precedence. Note that this field cannot be set when spec.os.name is linux.
                    properties:
                      gmsaCredentialSpec:
                        description: >-
                          GMSACredentialSpec is where the GMSA admission webhook
                          (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                          by the GMSACredentialSpecName field.
                        type: string
                      gmsaCredentialSpecName:
                        description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                        type: string
                      hostProcess:
                        description: >-
                          HostProcess determines if a container should be run as a 'Host Process'
                          container. All of a Pod's containers must have the same effective HostProcess value (it
                          is not allowed to have a mix of HostProcess containers and non-HostProcess
                          containers). In addition, if HostProcess is true then HostNetwork must also be set to
                          true.
                        type: boolean
                      runAsUserName:
                        description: >-
                          The UserName in Windows to run the entrypoint of the container process.
                          Defaults to the user specified in image metadata if unspecified. May also be set in
                          PodSecurityContext. If set in both SecurityContext and PodSecurityContext, the value
                          specified in SecurityContext takes precedence.
                        type: string
                    type: object
                type: object
              priorityClassName:
                description: The pods' priority class.
                type: string
              replicas:
                default: 1
                description: The number of collector pods.
                format: int32
                maximum: 1000.0
                minimum: 1.0
                type: integer
              resources:
                description: CPU and memory for the collector container.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                      This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: >-
                            Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                            where this field is used. It makes that resource available inside a container.
                          type: string
                        request:
                          description: >-
                            Request is the name chosen for a request in the referenced claim. If empty,
                            everything from the claim is made available, otherwise only the result of this
                            request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  limits:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                  requests:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                type: object
              securityContext:
                description: >-
                  The containers' security context. It replaces the default, which drops all
                  capabilities and makes the root read-only.
                properties:
                  allowPrivilegeEscalation:
                    description: "AllowPrivilegeEscalation controls whether a process can gain more privileges than its parent process. This bool directly controls if the no_new_privs flag will be set on the container process. AllowPrivilegeEscalation is true always when the container is: 1) run as Privileged 2) has CAP_SYS_ADMIN Note that this field cannot be set when spec.os.name is windows."
                    type: boolean
                  appArmorProfile:
                    description: >-
                      appArmorProfile is the AppArmor options to use by this container. If set, this
                      profile overrides the pod's appArmorProfile. Note that this field cannot be set
                      when spec.os.name is windows.
                    properties:
                      localhostProfile:
                        description: >-
                          localhostProfile indicates a profile loaded on the node that should be used.
                          The profile must be preconfigured on the node to work. Must match the loaded name
                          of the profile. Must be set if and only if type is "Localhost".
                        type: string
                      type:
                        description: "type indicates which kind of AppArmor profile will be applied. Valid options are:   Localhost - a profile pre-loaded on the node.   RuntimeDefault - the container runtime's default profile.   Unconfined - no AppArmor enforcement."
                        type: string
                    required:
                    - type
                    type: object
                  capabilities:
                    description: >-
                      The capabilities to add/drop when running containers. Defaults to the default
                      set of capabilities granted by the container runtime. Note that this field cannot
                      be set when spec.os.name is windows.
                    properties:
                      add:
                        description: Added capabilities
                        items:
                          type: string
                        type: array
                      drop:
                        description: Removed capabilities
                        items:
                          type: string
                        type: array
                    type: object
                  privileged:
                    description: >-
                      Run container in privileged mode. Processes in privileged containers are
                      essentially equivalent to root on the host. Defaults to false. Note that this field
                      cannot be set when spec.os.name is windows.
                    type: boolean
                  procMount:
                    description: >-
                      procMount denotes the type of proc mount to use for the containers. The default
                      value is Default which uses the container runtime defaults for readonly paths
                      and masked paths. This requires the ProcMountType feature flag to be enabled. Note
                      that this field cannot be set when spec.os.name is windows.
                    type: string
                  readOnlyRootFilesystem:
                    description: >-
                      Whether this container has a read-only root filesystem. Default is false. Note
                      that this field cannot be set when spec.os.name is windows.
                    type: boolean
                  runAsGroup:
                    description: >-
                      The GID to run the entrypoint of the container process. Uses runtime default if
                      unset. May also be set in PodSecurityContext.  If set in both SecurityContext
                      and PodSecurityContext, the value specified in SecurityContext takes precedence.
                      Note that this field cannot be set when spec.os.name is windows.
                    format: int64
                    type: integer
                  runAsNonRoot:
                    description: >-
                      Indicates that the container must run as a non-root user. If true, the Kubelet
                      will validate the image at runtime to ensure that it does not run as UID 0 (root)
                      and fail to start the container if it does. If unset or false, no such
                      validation will be performed. May also be set in PodSecurityContext.  If set in both
                      SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                      precedence.
                    type: boolean
                  runAsUser:
                    description: >-
                      The UID to run the entrypoint of the container process. Defaults to user
                      specified in image metadata if unspecified. May also be set in PodSecurityContext.  If
                      set in both SecurityContext and PodSecurityContext, the value specified in
                      SecurityContext takes precedence. Note that this field cannot be set when spec.os.name
                      is windows.
                    format: int64
                    type: integer
                  seLinuxOptions:
                    description: >-
                      The SELinux context to be applied to the container. If unspecified, the
                      container runtime will allocate a random SELinux context for each container.  May also
                      be set in PodSecurityContext.  If set in both SecurityContext and
                      PodSecurityContext, the value specified in SecurityContext takes precedence. Note that this field
                      cannot be set when spec.os.name is windows.
                    properties:
                      level:
                        description: Level is SELinux level label that applies to the container.
                        type: string
                      role:
                        description: Role is a SELinux role label that applies to the container.
                        type: string
                      type:
                        description: Type is a SELinux type label that applies to the container.
                        type: string
                      user:
                        description: User is a SELinux user label that applies to the container.
                        type: string
                    type: object
                  seccompProfile:
                    description: >-
                      The seccomp options to use by this container. If seccomp options are provided
                      at both the pod & container level, the container options override the pod options.
                      Note that this field cannot be set when spec.os.name is windows.
                    properties:
                      localhostProfile:
                        description: >-
                          localhostProfile indicates a profile defined in a file on the node should be
                          used. The profile must be preconfigured on the node to work. Must be a descending
                          path, relative to the kubelet's configured seccomp profile location. Must be set
                          if type is "Localhost". Must NOT be set for any other type.
                        type: string
                      type:
                        description: |-
                          type indicates which kind of seccomp profile will be applied. Valid options are:

                          Localhost - a profile defined in a file on the node should be used. RuntimeDefault - the container runtime default profile should be used. Unconfined - no profile should be applied.
                        type: string
                    required:
                    - type
                    type: object
                  windowsOptions:
                    description: >-
                      The Windows specific settings applied to all containers. If unspecified, the
                      options from the PodSecurityContext will be used. If set in both SecurityContext
                      and PodSecurityContext, the value specified in SecurityContext takes precedence.
                      Note that this field cannot be set when spec.os.name is linux.
                    properties:
                      gmsaCredentialSpec:
                        description: >-
                          GMSACredentialSpec is where the GMSA admission webhook
                          (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                          by the GMSACredentialSpecName field.
                        type: string
                      gmsaCredentialSpecName:
                        description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                        type: string
                      hostProcess:
                        description: >-
                          HostProcess determines if a container should be run as a 'Host Process'
                          container. All of a Pod's containers must have the same effective HostProcess value (it
                          is not allowed to have a mix of HostProcess containers and non-HostProcess
                          containers). In addition, if HostProcess is true then HostNetwork must also be set to
                          true.
                        type: boolean
                      runAsUserName:
                        description: >-
                          The UserName in Windows to run the entrypoint of the container process.
                          Defaults to the user specified in image metadata if unspecified. May also be set in
                          PodSecurityContext. If set in both SecurityContext and PodSecurityContext, the value
                          specified in SecurityContext takes precedence.
                        type: string
                    type: object
                type: object
              serviceAccountName:
                description: The pods' service account. Its token is not mounted.
                type: string
              targetDistribution:
                description: How Targets are spread over the pods.
                properties:
                  failoverAfter:
                    description: >-
                      How long a pod may be down or silent before its Targets move to the others.
                      Unset means 15s for a silent pod, and no time for one whose collector has ended.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                      rule: >-
                        self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                    - message: must be at least 1s
                      rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
                  handover:
                    description: >-
                      How a Target that streams changes pods. With `Overlap` the new pod starts it
                      first, so no sample is lost and one may be repeated. With `StopFirst` the old pod
                      lets go first. Unset means `Overlap`, or `StopFirst` under `--compat go-operator`.
                    enum:
                    - Overlap
                    - StopFirst
                    type: string
                  podCapacity:
                    description: The most Targets that one pod takes. Unset or 0 means no limit.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              tolerations:
                description: The pods' tolerations.
                items:
                  description: >-
                    The pod this Toleration is attached to tolerates any taint that matches the
                    triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: >-
                        Effect indicates the taint effect to match. Empty means match all taint
                        effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: >-
                        Key is the taint key that the toleration applies to. Empty means match all
                        taint keys. If the key is empty, operator must be Exists; this combination means to
                        match all values and all keys.
                      type: string
                    operator:
                      description: >-
                        Operator represents a key's relationship to the value. Valid operators are
                        Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                        that a pod can tolerate all taints of a particular category.
                      type: string
                    tolerationSeconds:
                      description: >-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                        default, it is not set, which means tolerate the taint forever (do not evict). Zero
                        and negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: >-
                        Value is the taint value the toleration matches to. If the operator is Exists,
                        the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
              topologySpreadConstraints:
                description: How the pods spread over the topology.
                items:
                  description: >-
                    TopologySpreadConstraint specifies how to spread matching pods among the given
                    topology.
                  properties:
                    labelSelector:
                      description: >-
                        LabelSelector is used to find matching pods. Pods that match this label
                        selector are counted to determine the number of pods in their corresponding topology
                        domain.
                      properties:
                        matchExpressions:
                          description: >-
                            matchExpressions is a list of label selector requirements. The requirements are
                            ANDed.
                          items:
                            description: >-
                              A label selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  operator represents a key's relationship to a set of values. Valid operators
                                  are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: >-
                                  values is an array of string values. If the operator is In or NotIn, the values
                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                  array must be empty. This array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: >-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains only "value". The
                            requirements are ANDed.
                          type: object
                      type: object
                    matchLabelKeys:
                      description: |-
                        MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated. The keys are used to lookup values from the incoming pod labels, those key-value labels are ANDed with labelSelector to select the group of existing pods over which spreading will be calculated for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector. MatchLabelKeys cannot be set when LabelSelector isn't set. Keys that don't exist in the incoming pod labels will be ignored. A null or empty list means only match against labelSelector.

                        This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                      items:
                        type: string
                      type: array
                    maxSkew:
                      description: "MaxSkew describes the degree to which pods may be unevenly distributed. When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference between the number of matching pods in the target topology and the global minimum. The global minimum is the minimum number of matching pods in an eligible domain or zero if the number of eligible domains is less than MinDomains. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 2/2/1: In this case, the global minimum is 1. | zone1 | zone2 | zone3 | |  P P  |  P P  |   P   | - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2; scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2) violate MaxSkew(1). - if MaxSkew is 2, incoming pod can be scheduled onto any zone. When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence to topologies that satisfy it. It's a required field. Default value is 1 and 0 is not allowed."
                      format: int32
                      type: integer
                    minDomains:
                      description: |-
                        MinDomains indicates a minimum number of eligible domains. When the number of eligible domains with matching topology keys is less than minDomains, Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed. And when the number of eligible domains with matching topology keys equals or greater than minDomains, this value has no effect on scheduling. As a result, when the number of eligible domains is less than minDomains, scheduler won't schedule more than maxSkew Pods to those domains. If value is nil, the constraint behaves as if MinDomains is equal to 1. Valid values are integers greater than 0. When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                        For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same labelSelector spread as 2/2/2: | zone1 | zone2 | zone3 | |  P P  |  P P  |  P P  | The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0. In this situation, new pod with the same labelSelector cannot be scheduled, because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones, it will violate MaxSkew.
                      format: int32
                      type: integer
                    nodeAffinityPolicy:
                      description: |-
                        NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector when calculating pod topology spread skew. Options are: - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations. - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                        If this value is nil, the behavior is equivalent to the Honor policy.
                      type: string
                    nodeTaintsPolicy:
                      description: |-
                        NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew. Options are: - Honor: nodes without taints, along with tainted nodes for which the incoming pod has a toleration, are included. - Ignore: node taints are ignored. All nodes are included.

                        If this value is nil, the behavior is equivalent to the Ignore policy.
                      type: string
                    topologyKey:
                      description: >-
                        TopologyKey is the key of node labels. Nodes that have a label with this key
                        and identical values are considered to be in the same topology. We consider each
                        <key, value> as a "bucket", and try to put balanced number of pods into each
                        bucket. We define a domain as a particular instance of a topology. Also, we define an
                        eligible domain as a domain whose nodes meet the requirements of
                        nodeAffinityPolicy and nodeTaintsPolicy. e.g. If TopologyKey is "kubernetes.io/hostname", each
                        Node is a domain of that topology. And, if TopologyKey is
                        "topology.kubernetes.io/zone", each zone is a domain of that topology. It's a required field.
                      type: string
                    whenUnsatisfiable:
                      description: "WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,   but giving higher precedence to topologies that would help reduce the   skew. A constraint is considered \"Unsatisfiable\" for an incoming pod if and only if every possible node assignment for that pod would violate \"MaxSkew\" on some topology. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 3/1/1: | zone1 | zone2 | zone3 | | P P P |   P   |   P   | If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler won't make it *more* imbalanced. It's a required field."
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
                  type: object
                type: array
              volumeMounts:
                description: >-
                  Where the collector container mounts those. A `file` Output may write into a
                  mount's directory.
                items:
                  description: VolumeMount describes a mounting of a Volume within a container.
                  properties:
                    mountPath:
                      description: >-
                        Path within the container at which the volume should be mounted.  Must not
                        contain ':'.
                      type: string
                    mountPropagation:
                      description: >-
                        mountPropagation determines how mounts are propagated from the host to
                        container and the other way around. When not set, MountPropagationNone is used. This
                        field is beta in 1.10. When RecursiveReadOnly is set to IfPossible or to Enabled,
                        MountPropagation must be None or unspecified (which defaults to None).
                      type: string
                    name:
                      description: This must match the Name of a Volume.
                      type: string
                    readOnly:
                      description: >-
                        Mounted read-only if true, read-write otherwise (false or unspecified).
                        Defaults to false.
                      type: boolean
                    recursiveReadOnly:
                      description: |-
                        RecursiveReadOnly specifies whether read-only mounts should be handled recursively.

                        If ReadOnly is false, this field has no meaning and must be unspecified.

                        If ReadOnly is true, and this field is set to Disabled, the mount is not made recursively read-only.  If this field is set to IfPossible, the mount is made recursively read-only, if it is supported by the container runtime.  If this field is set to Enabled, the mount is made recursively read-only if it is supported by the container runtime, otherwise the pod will not be started and an error will be generated to indicate the reason.

                        If this field is set to IfPossible or Enabled, MountPropagation must be set to None (or be unspecified, which defaults to None).

                        If this field is not specified, it is treated as an equivalent of Disabled.
                      type: string
                    subPath:
                      description: >-
                        Path within the volume from which the container's volume should be mounted.
                        Defaults to "" (volume's root).
                      type: string
                    subPathExpr:
                      description: >-
                        Expanded path within the volume from which the container's volume should be
                        mounted. Behaves similarly to SubPath but environment variable references
                        $(VAR_NAME) are expanded using the container's environment. Defaults to "" (volume's root).
                        SubPathExpr and SubPath are mutually exclusive.
                      type: string
                  required:
                  - mountPath
                  - name
                  type: object
                type: array
              volumes:
                description: >-
                  Further volumes. The names `config`, `target-tls` and `tmp` are taken, and with
                  TLS those that end in `tls-certs` or `-ca`.
                items:
                  description: >-
                    Volume represents a named volume in a pod that may be accessed by any container
                    in the pod.
                  properties:
                    awsElasticBlockStore:
                      description: "awsElasticBlockStore represents an AWS Disk resource that is attached to a kubelet's host machine and then exposed to the pod. Deprecated: AWSElasticBlockStore is deprecated. All operations for the in-tree awsElasticBlockStore type are redirected to the ebs.csi.aws.com CSI driver. More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore"
                      properties:
                        fsType:
                          description: "fsType is the filesystem type of the volume that you want to mount. Tip: Ensure that the filesystem type is supported by the host operating system. Examples: \"ext4\", \"xfs\", \"ntfs\". Implicitly inferred to be \"ext4\" if unspecified. More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore"
                          type: string
                        partition:
                          description: "partition is the partition in the volume that you want to mount. If omitted, the default is to mount by volume name. Examples: For volume /dev/sda1, you specify the partition as \"1\". Similarly, the volume partition for /dev/sda is \"0\" (or you can leave the property empty)."
                          format: int32
                          type: integer
                        readOnly:
                          description: "readOnly value true will force the readOnly setting in VolumeMounts. More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore"
                          type: boolean
                        volumeID:
                          description: "volumeID is unique ID of the persistent disk resource in AWS (Amazon EBS volume). More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore"
                          type: string
                      required:
                      - volumeID
                      type: object
                    azureDisk:
                      description: "azureDisk represents an Azure Data Disk mount on the host and bind mount to the pod. Deprecated: AzureDisk is deprecated. All operations for the in-tree azureDisk type are redirected to the disk.csi.azure.com CSI driver."
                      properties:
                        cachingMode:
                          description: "cachingMode is the Host Caching mode: None, Read Only, Read Write."
                          type: string
                        diskName:
                          description: diskName is the Name of the data disk in the blob storage
                          type: string
                        diskURI:
                          description: diskURI is the URI of data disk in the blob storage
                          type: string
                        fsType:
                          description: >-
                            fsType is Filesystem type to mount. Must be a filesystem type supported by the
                            host operating system. Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        kind:
                          description: "kind expected values are Shared: multiple blob disks per storage account  Dedicated: single blob disk per storage account  Managed: azure managed data disk (only in managed availability set). defaults to shared"
                          type: string
                        readOnly:
                          description: >-
                            readOnly Defaults to false (read/write). ReadOnly here will force the ReadOnly
                            setting in VolumeMounts.
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                      type: object
                    azureFile:
                      description: "azureFile represents an Azure File Service mount on the host and bind mount to the pod. Deprecated: AzureFile is deprecated. All operations for the in-tree azureFile type are redirected to the file.csi.azure.com CSI driver."
                      properties:
                        readOnly:
                          description: >-
                            readOnly defaults to false (read/write). ReadOnly here will force the ReadOnly
                            setting in VolumeMounts.
                          type: boolean
                        secretName:
                          description: >-
                            secretName is the  name of secret that contains Azure Storage Account Name and
                            Key
                          type: string
                        shareName:
                          description: shareName is the azure share Name
                          type: string
                      required:
                      - secretName
                      - shareName
                      type: object
                    cephfs:
                      description: "cephFS represents a Ceph FS mount on the host that shares a pod's lifetime. Deprecated: CephFS is deprecated and the in-tree cephfs type is no longer supported."
                      properties:
                        monitors:
                          description: "monitors is Required: Monitors is a collection of Ceph monitors More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                          items:
                            type: string
                          type: array
                        path:
                          description: "path is Optional: Used as the mounted root, rather than the full Ceph tree, default is /"
                          type: string
                        readOnly:
                          description: "readOnly is Optional: Defaults to false (read/write). ReadOnly here will force the ReadOnly setting in VolumeMounts. More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                          type: boolean
                        secretFile:
                          description: "secretFile is Optional: SecretFile is the path to key ring for User, default is /etc/ceph/user.secret More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                          type: string
                        secretRef:
                          description: "secretRef is Optional: SecretRef is reference to the authentication secret for User, default is empty. More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        user:
                          description: "user is optional: User is the rados user name, default is admin More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                          type: string
                      required:
                      - monitors
                      type: object
                    cinder:
                      description: "cinder represents a cinder volume attached and mounted on kubelets host machine. Deprecated: Cinder is deprecated. All operations for the in-tree cinder type are redirected to the cinder.csi.openstack.org CSI driver. More info: https://examples.k8s.io/mysql-cinder-pd/README.md"
                      properties:
                        fsType:
                          description: "fsType is the filesystem type to mount. Must be a filesystem type supported by the host operating system. Examples: \"ext4\", \"xfs\", \"ntfs\". Implicitly inferred to be \"ext4\" if unspecified. More info: https://examples.k8s.io/mysql-cinder-pd/README.md"
                          type: string
                        readOnly:
                          description: "readOnly defaults to false (read/write). ReadOnly here will force the ReadOnly setting in VolumeMounts. More info: https://examples.k8s.io/mysql-cinder-pd/README.md"
                          type: boolean
                        secretRef:
                          description: "secretRef is optional: points to a secret object containing parameters used to connect to OpenStack."
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        volumeID:
                          description: "volumeID used to identify the volume in cinder. More info: https://examples.k8s.io/mysql-cinder-pd/README.md"
                          type: string
                      required:
                      - volumeID
                      type: object
                    configMap:
                      description: configMap represents a configMap that should populate this volume
                      properties:
                        defaultMode:
                          description: "defaultMode is optional: mode bits used to set permissions on created files by default. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. Defaults to 0644. Directories within the path are not affected by this setting. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                          format: int32
                          type: integer
                        items:
                          description: >-
                            items if unspecified, each key-value pair in the Data field of the referenced
                            ConfigMap will be projected into the volume as a file whose name is the key and
                            content is the value. If specified, the listed keys will be projected into the
                            specified paths, and unlisted keys will not be present. If a key is specified which
                            is not present in the ConfigMap, the volume setup will error unless it is marked
                            optional. Paths must be relative and may not contain the '..' path or start with
                            '..'.
                          items:
                            description: Maps a string key to a path within a volume.
                            properties:
                              key:
                                description: key is the key to project.
                                type: string
                              mode:
                                description: "mode is Optional: mode bits used to set permissions on this file. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                format: int32
                                type: integer
                              path:
                                description: >-
                                  path is the relative path of the file to map the key to. May not be an absolute
                                  path. May not contain the path element '..'. May not start with the string '..'.
                                type: string
                            required:
                            - key
                            - path
                            type: object
                          type: array
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                        optional:
                          description: optional specify whether the ConfigMap or its keys must be defined
                          type: boolean
                      required:
                      - name
                      type: object
                    csi:
                      description: >-
                        csi (Container Storage Interface) represents ephemeral storage that is handled
                        by certain external CSI drivers.
                      properties:
                        driver:
                          description: >-
                            driver is the name of the CSI driver that handles this volume. Consult with
                            your admin for the correct name as registered in the cluster.
                          type: string
                        fsType:
                          description: >-
                            fsType to mount. Ex. "ext4", "xfs", "ntfs". If not provided, the empty value is
                            passed to the associated CSI driver which will determine the default filesystem
                            to apply.
                          type: string
                        nodePublishSecretRef:
                          description: >-
                            nodePublishSecretRef is a reference to the secret object containing sensitive
                            information to pass to the CSI driver to complete the CSI NodePublishVolume and
                            NodeUnpublishVolume calls. This field is optional, and  may be empty if no secret
                            is required. If the secret object contains more than one secret, all secret
                            references are passed.
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        readOnly:
                          description: >-
                            readOnly specifies a read-only configuration for the volume. Defaults to false
                            (read/write).
                          type: boolean
                        volumeAttributes:
                          additionalProperties:
                            type: string
                          description: >-
                            volumeAttributes stores driver-specific properties that are passed to the CSI
                            driver. Consult your driver's documentation for supported values.
                          type: object
                      required:
                      - driver
                      type: object
                    downwardAPI:
                      description: >-
                        downwardAPI represents downward API about the pod that should populate this
                        volume
                      properties:
                        defaultMode:
                          description: "Optional: mode bits to use on created files by default. Must be a Optional: mode bits used to set permissions on created files by default. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. Defaults to 0644. Directories within the path are not affected by this setting. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                          format: int32
                          type: integer
                        items:
                          description: Items is a list of downward API volume file
                          items:
                            description: >-
                              DownwardAPIVolumeFile represents information to create the file containing the
                              pod field
                            properties:
                              fieldRef:
                                description: "Required: Selects a field of the pod: only annotations, labels, name, namespace and uid are supported."
                                properties:
                                  apiVersion:
                                    description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                    type: string
                                  fieldPath:
                                    description: Path of the field to select in the specified API version.
                                    type: string
                                required:
                                - fieldPath
                                type: object
                              mode:
                                description: "Optional: mode bits used to set permissions on this file, must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                format: int32
                                type: integer
                              path:
                                description: "Required: Path is  the relative path name of the file to be created. Must not be absolute or contain the '..' path. Must be utf-8 encoded. The first item of the relative path must not start with '..'"
                                type: string
                              resourceFieldRef:
                                description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported."
                                properties:
                                  containerName:
                                    description: "Container name: required for volumes, optional for env vars"
                                    type: string
                                  divisor:
                                    description: Specifies the output format of the exposed resources, defaults to "1"
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    description: "Required: resource to select"
                                    type: string
                                required:
                                - resource
                                type: object
                            required:
                            - path
                            type: object
                          type: array
                      type: object
                    emptyDir:
                      description: "emptyDir represents a temporary directory that shares a pod's lifetime. More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir"
                      properties:
                        medium:
                          description: "medium represents what type of storage medium should back this directory. The default is \"\" which means to use the node's default medium. Must be an empty string (default) or Memory. More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir"
                          type: string
                        sizeLimit:
                          description: "sizeLimit is the total amount of local storage required for this EmptyDir volume. The size limit is also applicable for memory medium. The maximum usage on memory medium EmptyDir would be the minimum value between the SizeLimit specified here and the sum of memory limits of all containers in a pod. The default is nil which means that the limit is undefined. More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir"
                          x-kubernetes-int-or-string: true
                      type: object
                    ephemeral:
                      description: |-
                        ephemeral represents a volume that is handled by a cluster storage driver. The volume's lifecycle is tied to the pod that defines it - it will be created before the pod starts, and deleted when the pod is removed.

                        Use this if: a) the volume is only needed while the pod runs, b) features of normal volumes like restoring from snapshot or capacity    tracking are needed, c) the storage driver is specified through a storage class, and d) the storage driver supports dynamic volume provisioning through    a PersistentVolumeClaim (see EphemeralVolumeSource for more    information on the connection between this volume type    and PersistentVolumeClaim).

                        Use PersistentVolumeClaim or one of the vendor-specific APIs for volumes that persist for longer than the lifecycle of an individual pod.

                        Use CSI for light-weight local ephemeral volumes if the CSI driver is meant to be used that way - see the documentation of the driver for more information.

                        A pod can use both types of ephemeral volumes and persistent volumes at the same time.
                      properties:
                        volumeClaimTemplate:
                          description: |-
                            Will be used to create a stand-alone PVC to provision the volume. The pod in which this EphemeralVolumeSource is embedded will be the owner of the PVC, i.e. the PVC will be deleted together with the pod.  The name of the PVC will be `<pod name>-<volume name>` where `<volume name>` is the name from the `PodSpec.Volumes` array entry. Pod validation will reject the pod if the concatenated name is not valid for a PVC (for example, too long).

                            An existing PVC with that name that is not owned by the pod will *not* be used for the pod to avoid using an unrelated volume by mistake. Starting the pod is then blocked until the unrelated PVC is removed. If such a pre-created PVC is meant to be used by the pod, the PVC has to updated with an owner reference to the pod once the pod exists. Normally this should not be necessary, but it may be useful when manually reconstructing a broken cluster.

                            This field is read-only and no changes will be made by Kubernetes to the PVC after it has been created.

                            Required, must not be nil.
                          properties:
                            metadata:
                              description: >-
                                May contain labels and annotations that will be copied into the PVC when
                                creating it. No other fields are allowed and will be rejected during validation.
                              properties:
                                annotations:
                                  additionalProperties:
                                    type: string
                                  description: "Annotations is an unstructured key value map stored with a resource that may be set by external tools to store and retrieve arbitrary metadata. They are not queryable and should be preserved when modifying objects. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/annotations"
                                  type: object
                                creationTimestamp:
                                  description: |-
                                    CreationTimestamp is a timestamp representing the server time when this object was created. It is not guaranteed to be set in happens-before order across separate operations. Clients may not set this value. It is represented in RFC3339 form and is in UTC.

                                    Populated by the system. Read-only. Null for lists. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata
                                  format: date-time
                                  type: string
                                deletionGracePeriodSeconds:
                                  description: >-
                                    Number of seconds allowed for this object to gracefully terminate before it
                                    will be removed from the system. Only set when deletionTimestamp is also set. May
                                    only be shortened. Read-only.
                                  format: int64
                                  type: integer
                                deletionTimestamp:
                                  description: |-
                                    DeletionTimestamp is RFC 3339 date and time at which this resource will be deleted. This field is set by the server when a graceful deletion is requested by the user, and is not directly settable by a client. The resource is expected to be deleted (no longer visible from resource lists, and not reachable by name) after the time in this field, once the finalizers list is empty. As long as the finalizers list contains items, deletion is blocked. Once the deletionTimestamp is set, this value may not be unset or be set further into the future, although it may be shortened or the resource may be deleted prior to this time. For example, a user may request that a pod is deleted in 30 seconds. The Kubelet will react by sending a graceful termination signal to the containers in the pod. After that 30 seconds, the Kubelet will send a hard termination signal (SIGKILL) to the container and after cleanup, remove the pod from the API. In the presence of network partitions, this object may still exist after this timestamp, until an administrator or automated process can determine the resource is fully terminated. If not set, graceful deletion of the object has not been requested.

                                    Populated by the system when a graceful deletion is requested. Read-only. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata
                                  format: date-time
                                  type: string
                                finalizers:
                                  description: >-
                                    Must be empty before the object is deleted from the registry. Each entry is an
                                    identifier for the responsible component that will remove the entry from the
                                    list. If the deletionTimestamp of the object is non-nil, entries in this list can
                                    only be removed. Finalizers may be processed and removed in any order.  Order is NOT
                                    enforced because it introduces significant risk of stuck finalizers. finalizers
                                    is a shared field, any actor with permission can reorder it. If the finalizer
                                    list is processed in order, then this can lead to a situation in which the component
                                    responsible for the first finalizer in the list is waiting for a signal (field
                                    value, external system, or other) produced by a component responsible for a
                                    finalizer later in the list, resulting in a deadlock. Without enforced ordering
                                    finalizers are free to order amongst themselves and are not vulnerable to ordering
                                    changes in the list.
                                  items:
                                    type: string
                                  type: array
                                generateName:
                                  description: |-
                                    GenerateName is an optional prefix, used by the server, to generate a unique name ONLY IF the Name field has not been provided. If this field is used, the name returned to the client will be different than the name passed. This value will also be combined with a unique suffix. The provided value has the same validation rules as the Name field, and may be truncated by the length of the suffix required to make the value unique on the server.

                                    If this field is specified and the generated name exists, the server will return a 409.

                                    Applied only if Name is not specified. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#idempotency
                                  type: string
                                generation:
                                  description: >-
                                    A sequence number representing a specific generation of the desired state.
                                    Populated by the system. Read-only.
                                  format: int64
                                  type: integer
                                labels:
                                  additionalProperties:
                                    type: string
                                  description: "Map of string keys and values that can be used to organize and categorize (scope and select) objects. May match selectors of replication controllers and services. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/labels"
                                  type: object
                                managedFields:
                                  description: >-
                                    ManagedFields maps workflow-id and version to the set of fields that are
                                    managed by that workflow. This is mostly for internal housekeeping, and users typically
                                    shouldn't need to set or understand this field. A workflow can be the user's
                                    name, a controller's name, or the name of a specific apply path like "ci-cd". The
                                    set of fields is always in the version that the workflow used when modifying the
                                    object.
                                  items:
                                    description: >-
                                      ManagedFieldsEntry is a workflow-id, a FieldSet and the group version of the
                                      resource that the fieldset applies to.
                                    properties:
                                      apiVersion:
                                        description: >-
                                          APIVersion defines the version of this resource that this field set applies to.
                                          The format is "group/version" just like the top-level APIVersion field. It is
                                          necessary to track the version of a field set because it cannot be automatically
                                          converted.
                                        type: string
                                      fieldsType:
                                        description: "FieldsType is the discriminator for the different fields format and version. There is currently only one possible value: \"FieldsV1\""
                                        type: string
                                      fieldsV1:
                                        description: >-
                                          FieldsV1 holds the first JSON version format as described in the "FieldsV1"
                                          type.
                                        type: object
                                      manager:
                                        description: Manager is an identifier of the workflow managing these fields.
                                        type: string
                                      operation:
                                        description: >-
                                          Operation is the type of operation which lead to this ManagedFieldsEntry being
                                          created. The only valid values for this field are 'Apply' and 'Update'.
                                        type: string
                                      subresource:
                                        description: >-
                                          Subresource is the name of the subresource used to update that object, or empty
                                          string if the object was updated through the main resource. The value of this
                                          field is used to distinguish between managers, even if they share the same name.
                                          For example, a status update will be distinct from a regular update using the same
                                          manager name. Note that the APIVersion field is not related to the Subresource
                                          field and it always corresponds to the version of the main resource.
                                        type: string
                                      time:
                                        description: >-
                                          Time is the timestamp of when the ManagedFields entry was added. The timestamp
                                          will also be updated if a field is added, the manager changes any of the owned
                                          fields value or removes a field. The timestamp does not update when a field is
                                          removed from the entry because another manager took it over.
                                        format: date-time
                                        type: string
                                    type: object
                                  type: array
                                name:
                                  description: "Name must be unique within a namespace. Is required when creating resources, although some resources may allow a client to request the generation of an appropriate name automatically. Name is primarily intended for creation idempotence and configuration definition. Cannot be updated. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#names"
                                  type: string
                                namespace:
                                  description: |-
                                    Namespace defines the space within which each name must be unique. An empty namespace is equivalent to the "default" namespace, but "default" is the canonical representation. Not all objects are required to be scoped to a namespace - the value of this field for those objects will be empty.

                                    Must be a DNS_LABEL. Cannot be updated. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces
                                  type: string
                                ownerReferences:
                                  description: >-
                                    List of objects depended by this object. If ALL objects in the list have been
                                    deleted, this object will be garbage collected. If this object is managed by a
                                    controller, then an entry in this list will point to this controller, with the
                                    controller field set to true. There cannot be more than one managing controller.
                                  items:
                                    description: >-
                                      OwnerReference contains enough information to let you identify an owning
                                      object. An owning object must be in the same namespace as the dependent, or be
                                      cluster-scoped, so there is no namespace field.
                                    properties:
                                      apiVersion:
                                        description: API version of the referent.
                                        type: string
                                      blockOwnerDeletion:
                                        description: >-
                                          If true, AND if the owner has the "foregroundDeletion" finalizer, then the
                                          owner cannot be deleted from the key-value store until this reference is removed. See
                                          https://kubernetes.io/docs/concepts/architecture/garbage-collection/#foreground-deletion for how the garbage collector interacts with this field and enforces the foreground deletion. Defaults to false. To set this field, a user needs "delete" permission of the owner, otherwise 422 (Unprocessable Entity) will be returned.
                                        type: boolean
                                      controller:
                                        description: If true, this reference points to the managing controller.
                                        type: boolean
                                      kind:
                                        description: "Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds"
                                        type: string
                                      name:
                                        description: "Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#names"
                                        type: string
                                      uid:
                                        description: "UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#uids"
                                        type: string
                                    required:
                                    - apiVersion
                                    - kind
                                    - name
                                    - uid
                                    type: object
                                  type: array
                                resourceVersion:
                                  description: |-
                                    An opaque value that represents the internal version of this object that can be used by clients to determine when objects have changed. May be used for optimistic concurrency, change detection, and the watch operation on a resource or set of resources. Clients must treat these values as opaque and passed unmodified back to the server. They may only be valid for a particular resource or set of resources.

                                    Populated by the system. Read-only. Value must be treated as opaque by clients and . More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                  type: string
                                selfLink:
                                  description: "Deprecated: selfLink is a legacy read-only field that is no longer populated by the system."
                                  type: string
                                uid:
                                  description: |-
                                    UID is the unique in time and space value for this object. It is typically generated by the server on successful creation of a resource and is not allowed to change on PUT operations.

                                    Populated by the system. Read-only. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#uids
                                  type: string
                              type: object
                            spec:
                              description: >-
                                The specification for the PersistentVolumeClaim. The entire content is copied
                                unchanged into the PVC that gets created from this template. The same fields as in
                                a PersistentVolumeClaim are also valid here.
                              properties:
                                accessModes:
                                  description: "accessModes contains the desired access modes the volume should have. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1"
                                  items:
                                    type: string
                                  type: array
                                dataSource:
                                  description: "dataSource field can be used to specify either: * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot) * An existing PVC (PersistentVolumeClaim) If the provisioner or an external controller can support the specified data source, it will create a new volume based on the contents of the specified data source. When the AnyVolumeDataSource feature gate is enabled, dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be copied to dataSource when dataSourceRef.namespace is not specified. If the namespace is specified, then dataSourceRef will not be copied to dataSource."
                                  properties:
                                    apiGroup:
                                      description: >-
                                        APIGroup is the group for the resource being referenced. If APIGroup is not
                                        specified, the specified Kind must be in the core API group. For any other
                                        third-party types, APIGroup is required.
                                      type: string
                                    kind:
                                      description: Kind is the type of resource being referenced
                                      type: string
                                    name:
                                      description: Name is the name of resource being referenced
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                dataSourceRef:
                                  description: "dataSourceRef specifies the object from which to populate the volume with data, if a non-empty volume is desired. This may be any object from a non-empty API group (non core object) or a PersistentVolumeClaim object. When this field is specified, volume binding will only succeed if the type of the specified object matches some installed volume populator or dynamic provisioner. This field will replace the functionality of the dataSource field and as such if both fields are non-empty, they must have the same value. For backwards compatibility, when namespace isn't specified in dataSourceRef, both fields (dataSource and dataSourceRef) will be set to the same value automatically if one of them is empty and the other is non-empty. When namespace is specified in dataSourceRef, dataSource isn't set to the same value and must be empty. There are three important differences between dataSource and dataSourceRef: * While dataSource only allows two specific types of objects, dataSourceRef   allows any non-core object, as well as PersistentVolumeClaim objects. * While dataSource ignores disallowed values (dropping them), dataSourceRef   preserves all values, and generates an error if a disallowed value is   specified. * While dataSource only allows local objects, dataSourceRef allows objects   in any namespaces. (Beta) Using this field requires the AnyVolumeDataSource feature gate to be enabled. (Alpha) Using the namespace field of dataSourceRef requires the CrossNamespaceVolumeDataSource feature gate to be enabled."
                                  properties:
                                    apiGroup:
                                      description: >-
                                        APIGroup is the group for the resource being referenced. If APIGroup is not
                                        specified, the specified Kind must be in the core API group. For any other
                                        third-party types, APIGroup is required.
                                      type: string
                                    kind:
                                      description: Kind is the type of resource being referenced
                                      type: string
                                    name:
                                      description: Name is the name of resource being referenced
                                      type: string
                                    namespace:
                                      description: >-
                                        Namespace is the namespace of resource being referenced Note that when a
                                        namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required
                                        in the referent namespace to allow that namespace's owner to accept the reference.
                                        See the ReferenceGrant documentation for details. (Alpha) This field requires
                                        the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                resources:
                                  description: "resources represents the minimum resources the volume should have. If RecoverVolumeExpansionFailure feature is enabled users are allowed to specify resource requirements that are lower than previous value but must still be higher than capacity recorded in the status field of the claim. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources"
                                  properties:
                                    limits:
                                      additionalProperties:
                                        description: |-
                                          Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                          The serialization format is:

                                          ``` <quantity>        ::= <signedNumber><suffix>

                                          	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                          <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                          	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                          <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                          	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                          <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                          No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                          When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                          Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                          - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                          The sign will be omitted unless the number is negative.

                                          Examples:

                                          - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                          Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                          Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                          This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                        x-kubernetes-int-or-string: true
                                      description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                                      type: object
                                    requests:
                                      additionalProperties:
                                        description: |-
                                          Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                          The serialization format is:

                                          ``` <quantity>        ::= <signedNumber><suffix>

                                          	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                          <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                          	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                          <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                          	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                          <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                          No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                          When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                          Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                          - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                          The sign will be omitted unless the number is negative.

                                          Examples:

                                          - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                          Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                          Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                          This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                        x-kubernetes-int-or-string: true
                                      description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                                      type: object
                                  type: object
                                selector:
                                  description: selector is a label query over volumes to consider for binding.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                storageClassName:
                                  description: "storageClassName is the name of the StorageClass required by the claim. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1"
                                  type: string
                                volumeAttributesClassName:
                                  description: "volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim. If specified, the CSI driver will create or update the volume with the attributes defined in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName, it can be changed after the claim is created. An empty string value means that no VolumeAttributesClass will be applied to the claim but it's not allowed to reset this field to empty string once it is set. If unspecified and the PersistentVolumeClaim is unbound, the default VolumeAttributesClass will be set by the persistentvolume controller if it exists. If the resource referred to by volumeAttributesClass does not exist, this PersistentVolumeClaim will be set to a Pending state, as reflected by the modifyVolumeStatus field, until such as a resource exists. More info: https://kubernetes.io/docs/concepts/storage/volume-attributes-classes/ (Beta) Using this field requires the VolumeAttributesClass feature gate to be enabled (off by default)."
                                  type: string
                                volumeMode:
                                  description: >-
                                    volumeMode defines what type of volume is required by the claim. Value of
                                    Filesystem is implied when not included in claim spec.
                                  type: string
                                volumeName:
                                  description: volumeName is the binding reference to the PersistentVolume backing this claim.
                                  type: string
                              type: object
                          required:
                          - spec
                          type: object
                      type: object
                    fc:
                      description: >-
                        fc represents a Fibre Channel resource that is attached to a kubelet's host
                        machine and then exposed to the pod.
                      properties:
                        fsType:
                          description: >-
                            fsType is the filesystem type to mount. Must be a filesystem type supported by
                            the host operating system. Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        lun:
                          description: "lun is Optional: FC target lun number"
                          format: int32
                          type: integer
                        readOnly:
                          description: "readOnly is Optional: Defaults to false (read/write). ReadOnly here will force the ReadOnly setting in VolumeMounts."
                          type: boolean
                        targetWWNs:
                          description: "targetWWNs is Optional: FC target worldwide names (WWNs)"
                          items:
                            type: string
                          type: array
                        wwids:
                          description: "wwids Optional: FC volume world wide identifiers (wwids) Either wwids or combination of targetWWNs and lun must be set, but not both simultaneously."
                          items:
                            type: string
                          type: array
                      type: object
                    flexVolume:
                      description: "flexVolume represents a generic volume resource that is provisioned/attached using an exec based plugin. Deprecated: FlexVolume is deprecated. Consider using a CSIDriver instead."
                      properties:
                        driver:
                          description: driver is the name of the driver to use for this volume.
                          type: string
                        fsType:
                          description: >-
                            fsType is the filesystem type to mount. Must be a filesystem type supported by
                            the host operating system. Ex. "ext4", "xfs", "ntfs". The default filesystem
                            depends on FlexVolume script.
                          type: string
                        options:
                          additionalProperties:
                            type: string
                          description: "options is Optional: this field holds extra command options if any."
                          type: object
                        readOnly:
                          description: "readOnly is Optional: defaults to false (read/write). ReadOnly here will force the ReadOnly setting in VolumeMounts."
                          type: boolean
                        secretRef:
                          description: "secretRef is Optional: secretRef is reference to the secret object containing sensitive information to pass to the plugin scripts. This may be empty if no secret object is specified. If the secret object contains more than one secret, all secrets are passed to the plugin scripts."
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - driver
                      type: object
                    flocker:
                      description: "flocker represents a Flocker volume attached to a kubelet's host machine. This depends on the Flocker control service being running. Deprecated: Flocker is deprecated and the in-tree flocker type is no longer supported."
                      properties:
                        datasetName:
                          description: >-
                            datasetName is Name of the dataset stored as metadata -> name on the dataset
                            for Flocker should be considered as deprecated
                          type: string
                        datasetUUID:
                          description: >-
                            datasetUUID is the UUID of the dataset. This is unique identifier of a Flocker
                            dataset
                          type: string
                      type: object
                    gcePersistentDisk:
                      description: "gcePersistentDisk represents a GCE Disk resource that is attached to a kubelet's host machine and then exposed to the pod. Deprecated: GCEPersistentDisk is deprecated. All operations for the in-tree gcePersistentDisk type are redirected to the pd.csi.storage.gke.io CSI driver. More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk"
                      properties:
                        fsType:
                          description: "fsType is filesystem type of the volume that you want to mount. Tip: Ensure that the filesystem type is supported by the host operating system. Examples: \"ext4\", \"xfs\", \"ntfs\". Implicitly inferred to be \"ext4\" if unspecified. More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk"
                          type: string
                        partition:
                          description: "partition is the partition in the volume that you want to mount. If omitted, the default is to mount by volume name. Examples: For volume /dev/sda1, you specify the partition as \"1\". Similarly, the volume partition for /dev/sda is \"0\" (or you can leave the property empty). More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk"
                          format: int32
                          type: integer
                        pdName:
                          description: "pdName is unique name of the PD resource in GCE. Used to identify the disk in GCE. More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk"
                          type: string
                        readOnly:
                          description: "readOnly here will force the ReadOnly setting in VolumeMounts. Defaults to false. More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk"
                          type: boolean
                      required:
                      - pdName
                      type: object
                    gitRepo:
                      description: "gitRepo represents a git repository at a particular revision. Deprecated: GitRepo is deprecated. To provision a container with a git repo, mount an EmptyDir into an InitContainer that clones the repo using git, then mount the EmptyDir into the Pod's container."
                      properties:
                        directory:
                          description: >-
                            directory is the target directory name. Must not contain or start with '..'. 
                            If '.' is supplied, the volume directory will be the git repository.  Otherwise,
                            if specified, the volume will contain the git repository in the subdirectory with
                            the given name.
                          type: string
                        repository:
                          description: repository is the URL
                          type: string
                        revision:
                          description: revision is the commit hash for the specified revision.
                          type: string
                      required:
                      - repository
                      type: object
                    glusterfs:
                      description: "glusterfs represents a Glusterfs mount on the host that shares a pod's lifetime. Deprecated: Glusterfs is deprecated and the in-tree glusterfs type is no longer supported. More info: https://examples.k8s.io/volumes/glusterfs/README.md"
                      properties:
                        endpoints:
                          description: "endpoints is the endpoint name that details Glusterfs topology. More info: https://examples.k8s.io/volumes/glusterfs/README.md#create-a-pod"
                          type: string
                        path:
                          description: "path is the Glusterfs volume path. More info: https://examples.k8s.io/volumes/glusterfs/README.md#create-a-pod"
                          type: string
                        readOnly:
                          description: "readOnly here will force the Glusterfs volume to be mounted with read-only permissions. Defaults to false. More info: https://examples.k8s.io/volumes/glusterfs/README.md#create-a-pod"
                          type: boolean
                      required:
                      - endpoints
                      - path
                      type: object
                    hostPath:
                      description: "hostPath represents a pre-existing file or directory on the host machine that is directly exposed to the container. This is generally used for system agents or other privileged things that are allowed to see the host machine. Most containers will NOT need this. More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath"
                      properties:
                        path:
                          description: "path of the directory on the host. If the path is a symlink, it will follow the link to the real path. More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath"
                          type: string
                        type:
                          description: "type for HostPath Volume Defaults to \"\" More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath"
                          type: string
                      required:
                      - path
                      type: object
                    image:
                      description: |-
                        image represents an OCI object (a container image or artifact) pulled and mounted on the kubelet's host machine. The volume is resolved at pod startup depending on which PullPolicy value is provided:

                        - Always: the kubelet always attempts to pull the reference. Container creation will fail If the pull fails. - Never: the kubelet never pulls the reference and only uses a local image or artifact. Container creation will fail if the reference isn't present. - IfNotPresent: the kubelet pulls if the reference isn't already present on disk. Container creation will fail if the reference isn't present and the pull fails.

                        The volume gets re-resolved if the pod gets deleted and recreated, which means that new remote content will become available on pod recreation. A failure to resolve or pull the image during pod startup will block containers from starting and may add significant latency. Failures will be retried using normal volume backoff and will be reported on the pod reason and message. The types of objects that may be mounted by this volume are defined by the container runtime implementation on a host machine and at minimum must include all valid types supported by the container image field. The OCI object gets mounted in a single directory (spec.containers[*].volumeMounts.mountPath) by merging the manifest layers in the same way as for container images. The volume will be mounted read-only (ro) and non-executable files (noexec). Sub path mounts for containers are not supported (spec.containers[*].volumeMounts.subpath) before 1.33. The field spec.securityContext.fsGroupChangePolicy has no effect on this volume type.
                      properties:
                        pullPolicy:
                          description: "Policy for pulling OCI objects. Possible values are: Always: the kubelet always attempts to pull the reference. Container creation will fail If the pull fails. Never: the kubelet never pulls the reference and only uses a local image or artifact. Container creation will fail if the reference isn't present. IfNotPresent: the kubelet pulls if the reference isn't already present on disk. Container creation will fail if the reference isn't present and the pull fails. Defaults to Always if :latest tag is specified, or IfNotPresent otherwise."
                          type: string
                        reference:
                          description: "Required: Image or artifact reference to be used. Behaves in the same way as pod.spec.containers[*].image. Pull secrets will be assembled in the same way as for the container image by looking up node credentials, SA image pull secrets, and pod spec image pull secrets. More info: https://kubernetes.io/docs/concepts/containers/images This field is optional to allow higher level config management to default or override container images in workload controllers like Deployments and StatefulSets."
                          type: string
                      type: object
                    iscsi:
                      description: "iscsi represents an ISCSI Disk resource that is attached to a kubelet's host machine and then exposed to the pod. More info: https://examples.k8s.io/volumes/iscsi/README.md"
                      properties:
                        chapAuthDiscovery:
                          description: chapAuthDiscovery defines whether support iSCSI Discovery CHAP authentication
                          type: boolean
                        chapAuthSession:
                          description: chapAuthSession defines whether support iSCSI Session CHAP authentication
                          type: boolean
                        fsType:
                          description: "fsType is the filesystem type of the volume that you want to mount. Tip: Ensure that the filesystem type is supported by the host operating system. Examples: \"ext4\", \"xfs\", \"ntfs\". Implicitly inferred to be \"ext4\" if unspecified. More info: https://kubernetes.io/docs/concepts/storage/volumes#iscsi"
                          type: string
                        initiatorName:
                          description: >-
                            initiatorName is the custom iSCSI Initiator Name. If initiatorName is specified
                            with iscsiInterface simultaneously, new iSCSI interface <target portal>:<volume
                            name> will be created for the connection.
                          type: string
                        iqn:
                          description: iqn is the target iSCSI Qualified Name.
                          type: string
                        iscsiInterface:
                          description: >-
                            iscsiInterface is the interface Name that uses an iSCSI transport. Defaults to
                            'default' (tcp).
                          type: string
                        lun:
                          description: lun represents iSCSI Target Lun number.
                          format: int32
                          type: integer
                        portals:
                          description: >-
                            portals is the iSCSI Target Portal List. The portal is either an IP or
                            ip_addr:port if the port is other than default (typically TCP ports 860 and 3260).
                          items:
                            type: string
                          type: array
                        readOnly:
                          description: >-
                            readOnly here will force the ReadOnly setting in VolumeMounts. Defaults to
                            false.
                          type: boolean
                        secretRef:
                          description: secretRef is the CHAP Secret for iSCSI target and initiator authentication
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        targetPortal:
                          description: >-
                            targetPortal is iSCSI Target Portal. The Portal is either an IP or ip_addr:port
                            if the port is other than default (typically TCP ports 860 and 3260).
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                      type: object
                    name:
                      description: "name of the volume. Must be a DNS_LABEL and unique within the pod. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                      type: string
                    nfs:
                      description: "nfs represents an NFS mount on the host that shares a pod's lifetime More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs"
                      properties:
                        path:
                          description: "path that is exported by the NFS server. More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs"
                          type: string
                        readOnly:
                          description: "readOnly here will force the NFS export to be mounted with read-only permissions. Defaults to false. More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs"
                          type: boolean
                        server:
                          description: "server is the hostname or IP address of the NFS server. More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs"
                          type: string
                      required:
                      - path
                      - server
                      type: object
                    persistentVolumeClaim:
                      description: "persistentVolumeClaimVolumeSource represents a reference to a PersistentVolumeClaim in the same namespace. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims"
                      properties:
                        claimName:
                          description: "claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims"
                          type: string
                        readOnly:
                          description: readOnly Will force the ReadOnly setting in VolumeMounts. Default false.
                          type: boolean
                      required:
                      - claimName
                      type: object
                    photonPersistentDisk:
                      description: "photonPersistentDisk represents a PhotonController persistent disk attached and mounted on kubelets host machine. Deprecated: PhotonPersistentDisk is deprecated and the in-tree photonPersistentDisk type is no longer supported."
                      properties:
                        fsType:
                          description: >-
                            fsType is the filesystem type to mount. Must be a filesystem type supported by
                            the host operating system. Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        pdID:
                          description: pdID is the ID that identifies Photon Controller persistent disk
                          type: string
                      required:
                      - pdID
                      type: object
                    portworxVolume:
                      description: "portworxVolume represents a portworx volume attached and mounted on kubelets host machine. Deprecated: PortworxVolume is deprecated. All operations for the in-tree portworxVolume type are redirected to the pxd.portworx.com CSI driver when the CSIMigrationPortworx feature-gate is on."
                      properties:
                        fsType:
                          description: >-
                            fSType represents the filesystem type to mount Must be a filesystem type
                            supported by the host operating system. Ex. "ext4", "xfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        readOnly:
                          description: >-
                            readOnly defaults to false (read/write). ReadOnly here will force the ReadOnly
                            setting in VolumeMounts.
                          type: boolean
                        volumeID:
                          description: volumeID uniquely identifies a Portworx volume
                          type: string
                      required:
                      - volumeID
                      type: object
                    projected:
                      description: projected items for all in one resources secrets, configmaps, and downward API
                      properties:
                        defaultMode:
                          description: >-
                            defaultMode are the mode bits used to set permissions on created files by
                            default. Must be an octal value between 0000 and 0777 or a decimal value between 0 and
                            511. YAML accepts both octal and decimal values, JSON requires decimal values
                            for mode bits. Directories within the path are not affected by this setting. This
                            might be in conflict with other options that affect the file mode, like fsGroup,
                            and the result can be other mode bits set.
                          format: int32
                          type: integer
                        sources:
                          description: >-
                            sources is the list of volume projections. Each entry in this list handles one
                            source.
                          items:
                            description: >-
                              Projection that may be projected along with other supported volume types.
                              Exactly one of these fields must be set.
                            properties:
                              clusterTrustBundle:
                                description: |-
                                  ClusterTrustBundle allows a pod to access the `.spec.trustBundle` field of ClusterTrustBundle objects in an auto-updating file.

                                  Alpha, gated by the ClusterTrustBundleProjection feature gate.

                                  ClusterTrustBundle objects can either be selected by name, or by the combination of signer name and a label selector.

                                  Kubelet performs aggressive normalization of the PEM contents written into the pod filesystem.  Esoteric PEM features such as inter-block comments and block headers are stripped.  Certificates are deduplicated. The ordering of certificates within the file is arbitrary, and Kubelet may change the order over time.
                                properties:
                                  labelSelector:
                                    description: >-
                                      Select all ClusterTrustBundles that match this label selector.  Only has effect
                                      if signerName is set.  Mutually-exclusive with name.  If unset, interpreted as
                                      "match nothing".  If set but empty, interpreted as "match everything".
                                    properties:
                                      matchExpressions:
                                        description: >-
                                          matchExpressions is a list of label selector requirements. The requirements are
                                          ANDed.
                                        items:
                                          description: >-
                                            A label selector requirement is a selector that contains values, a key, and an
                                            operator that relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that the selector applies to.
                                              type: string
                                            operator:
                                              description: >-
                                                operator represents a key's relationship to a set of values. Valid operators
                                                are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: >-
                                                values is an array of string values. If the operator is In or NotIn, the values
                                                array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                array must be empty. This array is replaced during a strategic merge patch.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: >-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                          matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                          "key", the operator is "In", and the values array contains only "value". The
                                          requirements are ANDed.
                                        type: object
                                    type: object
                                  name:
                                    description: >-
                                      Select a single ClusterTrustBundle by object name.  Mutually-exclusive with
                                      signerName and labelSelector.
                                    type: string
                                  optional:
                                    description: >-
                                      If true, don't block pod startup if the referenced ClusterTrustBundle(s) aren't
                                      available.  If using name, then the named ClusterTrustBundle is allowed not to
                                      exist.  If using signerName, then the combination of signerName and labelSelector
                                      is allowed to match zero ClusterTrustBundles.
                                    type: boolean
                                  path:
                                    description: Relative path from the volume root to write the bundle.
                                    type: string
                                  signerName:
                                    description: >-
                                      Select all ClusterTrustBundles that match this signer name. Mutually-exclusive
                                      with name.  The contents of all selected ClusterTrustBundles will be unified and
                                      deduplicated.
                                    type: string
                                required:
                                - path
                                type: object
                              configMap:
                                description: configMap information about the configMap data to project
                                properties:
                                  items:
                                    description: >-
                                      items if unspecified, each key-value pair in the Data field of the referenced
                                      ConfigMap will be projected into the volume as a file whose name is the key and
                                      content is the value. If specified, the listed keys will be projected into the
                                      specified paths, and unlisted keys will not be present. If a key is specified which
                                      is not present in the ConfigMap, the volume setup will error unless it is marked
                                      optional. Paths must be relative and may not contain the '..' path or start with
                                      '..'.
                                    items:
                                      description: Maps a string key to a path within a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: "mode is Optional: mode bits used to set permissions on this file. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                          format: int32
                                          type: integer
                                        path:
                                          description: >-
                                            path is the relative path of the file to map the key to. May not be an absolute
                                            path. May not contain the path element '..'. May not start with the string '..'.
                                          type: string
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                  name:
                                    description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                    type: string
                                  optional:
                                    description: optional specify whether the ConfigMap or its keys must be defined
                                    type: boolean
                                required:
                                - name
                                type: object
                              downwardAPI:
                                description: downwardAPI information about the downwardAPI data to project
                                properties:
                                  items:
                                    description: Items is a list of DownwardAPIVolume file
                                    items:
                                      description: >-
                                        DownwardAPIVolumeFile represents information to create the file containing the
                                        pod field
                                      properties:
                                        fieldRef:
                                          description: "Required: Selects a field of the pod: only annotations, labels, name, namespace and uid are supported."
                                          properties:
                                            apiVersion:
                                              description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                              type: string
                                            fieldPath:
                                              description: Path of the field to select in the specified API version.
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                        mode:
                                          description: "Optional: mode bits used to set permissions on this file, must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                          format: int32
                                          type: integer
                                        path:
                                          description: "Required: Path is  the relative path name of the file to be created. Must not be absolute or contain the '..' path. Must be utf-8 encoded. The first item of the relative path must not start with '..'"
                                          type: string
                                        resourceFieldRef:
                                          description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported."
                                          properties:
                                            containerName:
                                              description: "Container name: required for volumes, optional for env vars"
                                              type: string
                                            divisor:
                                              description: Specifies the output format of the exposed resources, defaults to "1"
                                              x-kubernetes-int-or-string: true
                                            resource:
                                              description: "Required: resource to select"
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                      required:
                                      - path
                                      type: object
                                    type: array
                                type: object
                              secret:
                                description: secret information about the secret data to project
                                properties:
                                  items:
                                    description: >-
                                      items if unspecified, each key-value pair in the Data field of the referenced
                                      Secret will be projected into the volume as a file whose name is the key and
                                      content is the value. If specified, the listed keys will be projected into the
                                      specified paths, and unlisted keys will not be present. If a key is specified which is
                                      not present in the Secret, the volume setup will error unless it is marked
                                      optional. Paths must be relative and may not contain the '..' path or start with '..'.
                                    items:
                                      description: Maps a string key to a path within a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: "mode is Optional: mode bits used to set permissions on this file. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                          format: int32
                                          type: integer
                                        path:
                                          description: >-
                                            path is the relative path of the file to map the key to. May not be an absolute
                                            path. May not contain the path element '..'. May not start with the string '..'.
                                          type: string
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                  name:
                                    description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                    type: string
                                  optional:
                                    description: optional field specify whether the Secret or its key must be defined
                                    type: boolean
                                required:
                                - name
                                type: object
                              serviceAccountToken:
                                description: serviceAccountToken is information about the serviceAccountToken data to project
                                properties:
                                  audience:
                                    description: >-
                                      audience is the intended audience of the token. A recipient of a token must
                                      identify itself with an identifier specified in the audience of the token, and
                                      otherwise should reject the token. The audience defaults to the identifier of the
                                      apiserver.
                                    type: string
                                  expirationSeconds:
                                    description: >-
                                      expirationSeconds is the requested duration of validity of the service account
                                      token. As the token approaches expiration, the kubelet volume plugin will
                                      proactively rotate the service account token. The kubelet will start trying to rotate
                                      the token if the token is older than 80 percent of its time to live or if the token
                                      is older than 24 hours.Defaults to 1 hour and must be at least 10 minutes.
                                    format: int64
                                    type: integer
                                  path:
                                    description: >-
                                      path is the path relative to the mount point of the file to project the token
                                      into.
                                    type: string
                                required:
                                - path
                                type: object
                            type: object
                          type: array
                      type: object
                    quobyte:
                      description: "quobyte represents a Quobyte mount on the host that shares a pod's lifetime. Deprecated: Quobyte is deprecated and the in-tree quobyte type is no longer supported."
                      properties:
                        group:
                          description: group to map volume access to Default is no group
                          type: string
                        readOnly:
                          description: >-
                            readOnly here will force the Quobyte volume to be mounted with read-only
                            permissions. Defaults to false.
                          type: boolean
                        registry:
                          description: >-
                            registry represents a single or multiple Quobyte Registry services specified as
                            a string as host:port pair (multiple entries are separated with commas) which
                            acts as the central registry for volumes
                          type: string
                        tenant:
                          description: >-
                            tenant owning the given Quobyte volume in the Backend Used with dynamically
                            provisioned Quobyte volumes, value is set by the plugin
                          type: string
                        user:
                          description: user to map volume access to Defaults to serivceaccount user
                          type: string
                        volume:
                          description: volume is a string that references an already created Quobyte volume by name.
                          type: string
                      required:
                      - registry
                      - volume
                      type: object
                    rbd:
                      description: "rbd represents a Rados Block Device mount on the host that shares a pod's lifetime. Deprecated: RBD is deprecated and the in-tree rbd type is no longer supported. More info: https://examples.k8s.io/volumes/rbd/README.md"
                      properties:
                        fsType:
                          description: "fsType is the filesystem type of the volume that you want to mount. Tip: Ensure that the filesystem type is supported by the host operating system. Examples: \"ext4\", \"xfs\", \"ntfs\". Implicitly inferred to be \"ext4\" if unspecified. More info: https://kubernetes.io/docs/concepts/storage/volumes#rbd"
                          type: string
                        image:
                          description: "image is the rados image name. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          type: string
                        keyring:
                          description: "keyring is the path to key ring for RBDUser. Default is /etc/ceph/keyring. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          type: string
                        monitors:
                          description: "monitors is a collection of Ceph monitors. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          items:
                            type: string
                          type: array
                        pool:
                          description: "pool is the rados pool name. Default is rbd. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          type: string
                        readOnly:
                          description: "readOnly here will force the ReadOnly setting in VolumeMounts. Defaults to false. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          type: boolean
                        secretRef:
                          description: "secretRef is name of the authentication secret for RBDUser. If provided overrides keyring. Default is nil. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        user:
                          description: "user is the rados user name. Default is admin. More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it"
                          type: string
                      required:
                      - image
                      - monitors
                      type: object
                    scaleIO:
                      description: "scaleIO represents a ScaleIO persistent volume attached and mounted on Kubernetes nodes. Deprecated: ScaleIO is deprecated and the in-tree scaleIO type is no longer supported."
                      properties:
                        fsType:
                          description: >-
                            fsType is the filesystem type to mount. Must be a filesystem type supported by
                            the host operating system. Ex. "ext4", "xfs", "ntfs". Default is "xfs".
                          type: string
                        gateway:
                          description: gateway is the host address of the ScaleIO API Gateway.
                          type: string
                        protectionDomain:
                          description: >-
                            protectionDomain is the name of the ScaleIO Protection Domain for the
                            configured storage.
                          type: string
                        readOnly:
                          description: >-
                            readOnly Defaults to false (read/write). ReadOnly here will force the ReadOnly
                            setting in VolumeMounts.
                          type: boolean
                        secretRef:
                          description: >-
                            secretRef references to the secret for ScaleIO user and other sensitive
                            information. If this is not provided, Login operation will fail.
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        sslEnabled:
                          description: sslEnabled Flag enable/disable SSL communication with Gateway, default false
                          type: boolean
                        storageMode:
                          description: >-
                            storageMode indicates whether the storage for a volume should be
                            ThickProvisioned or ThinProvisioned. Default is ThinProvisioned.
                          type: string
                        storagePool:
                          description: storagePool is the ScaleIO Storage Pool associated with the protection domain.
                          type: string
                        system:
                          description: system is the name of the storage system as configured in ScaleIO.
                          type: string
                        volumeName:
                          description: >-
                            volumeName is the name of a volume already created in the ScaleIO system that
                            is associated with this volume source.
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                      type: object
                    secret:
                      description: "secret represents a secret that should populate this volume. More info: https://kubernetes.io/docs/concepts/storage/volumes#secret"
                      properties:
                        defaultMode:
                          description: "defaultMode is Optional: mode bits used to set permissions on created files by default. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. Defaults to 0644. Directories within the path are not affected by this setting. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                          format: int32
                          type: integer
                        items:
                          description: >-
                            items If unspecified, each key-value pair in the Data field of the referenced
                            Secret will be projected into the volume as a file whose name is the key and
                            content is the value. If specified, the listed keys will be projected into the
                            specified paths, and unlisted keys will not be present. If a key is specified which is
                            not present in the Secret, the volume setup will error unless it is marked
                            optional. Paths must be relative and may not contain the '..' path or start with '..'.
                          items:
                            description: Maps a string key to a path within a volume.
                            properties:
                              key:
                                description: key is the key to project.
                                type: string
                              mode:
                                description: "mode is Optional: mode bits used to set permissions on this file. Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511. YAML accepts both octal and decimal values, JSON requires decimal values for mode bits. If not specified, the volume defaultMode will be used. This might be in conflict with other options that affect the file mode, like fsGroup, and the result can be other mode bits set."
                                format: int32
                                type: integer
                              path:
                                description: >-
                                  path is the relative path of the file to map the key to. May not be an absolute
                                  path. May not contain the path element '..'. May not start with the string '..'.
                                type: string
                            required:
                            - key
                            - path
                            type: object
                          type: array
                        optional:
                          description: optional field specify whether the Secret or its keys must be defined
                          type: boolean
                        secretName:
                          description: "secretName is the name of the secret in the pod's namespace to use. More info: https://kubernetes.io/docs/concepts/storage/volumes#secret"
                          type: string
                      type: object
                    storageos:
                      description: "storageOS represents a StorageOS volume attached and mounted on Kubernetes nodes. Deprecated: StorageOS is deprecated and the in-tree storageos type is no longer supported."
                      properties:
                        fsType:
                          description: >-
                            fsType is the filesystem type to mount. Must be a filesystem type supported by
                            the host operating system. Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        readOnly:
                          description: >-
                            readOnly defaults to false (read/write). ReadOnly here will force the ReadOnly
                            setting in VolumeMounts.
                          type: boolean
                        secretRef:
                          description: >-
                            secretRef specifies the secret to use for obtaining the StorageOS API
                            credentials.  If not specified, default values will be attempted.
                          properties:
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                          required:
                          - name
                          type: object
                        volumeName:
                          description: >-
                            volumeName is the human-readable name of the StorageOS volume.  Volume names
                            are only unique within a namespace.
                          type: string
                        volumeNamespace:
                          description: >-
                            volumeNamespace specifies the scope of the volume within StorageOS.  If no
                            namespace is specified then the Pod's namespace will be used.  This allows the
                            Kubernetes name scoping to be mirrored within StorageOS for tighter integration. Set
                            VolumeName to any name to override the default behaviour. Set to "default" if you
                            are not using namespaces within StorageOS. Namespaces that do not pre-exist within
                            StorageOS will be created.
                          type: string
                      type: object
                    vsphereVolume:
                      description: "vsphereVolume represents a vSphere volume attached and mounted on kubelets host machine. Deprecated: VsphereVolume is deprecated. All operations for the in-tree vsphereVolume type are redirected to the csi.vsphere.vmware.com CSI driver."
                      properties:
                        fsType:
                          description: >-
                            fsType is filesystem type to mount. Must be a filesystem type supported by the
                            host operating system. Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be
                            "ext4" if unspecified.
                          type: string
                        storagePolicyID:
                          description: >-
                            storagePolicyID is the storage Policy Based Management (SPBM) profile ID
                            associated with the StoragePolicyName.
                          type: string
                        storagePolicyName:
                          description: storagePolicyName is the storage Policy Based Management (SPBM) profile name.
                          type: string
                        volumePath:
                          description: volumePath is the path that identifies vSphere volume vmdk
                          type: string
                      required:
                      - volumePath
                      type: object
                  required:
                  - name
                  type: object
                type: array
            required:
            - image
            type: object
          status:
            default:
              inputsCount: 0
              observedGeneration: -1
              outputsCount: 0
              pipelinesCount: 0
              readyReplicas: 0
              selector: ""
              subscriptionsCount: 0
              targetsCount: 0
              unassignedTargets: 0
            description: What the Cluster runs.
            properties:
              conditions:
                description: "`Ready`, `ConfigApplied` and `CapacityExhausted`; also `CertificatesReady` with TLS, `GNMIServed` with `api.gnmiPort`, `Stalled` while the spec is invalid, and `Overloaded` while a pod is near its limits."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              inputsCount:
                description: The number of distinct Inputs that those Pipelines select.
                format: int32
                type: integer
              observedGeneration:
                description: >-
                  The generation of the spec that this describes. It is -1 until an operator has
                  seen the object.
                format: int64
                type: integer
              outputsCount:
                description: The number of distinct Outputs that those Pipelines select.
                format: int32
                type: integer
              pipelinesCount:
                description: The number of enabled Pipelines that name this Cluster.
                format: int32
                type: integer
              readyReplicas:
                description: The number of pods that are ready.
                format: int32
                type: integer
              selector:
                description: The label selector of the pods, for autoscalers.
                type: string
              subscriptionsCount:
                description: The number of distinct Subscriptions that those Pipelines select.
                format: int32
                type: integer
              targetsCount:
                description: The number of distinct Targets that those Pipelines select.
                format: int32
                type: integer
              unassignedTargets:
                description: The number of Targets for which no pod has room.
                format: int32
                type: integer
              warnings:
                description: What runs as written, and may not work as expected.
                items:
                  type: string
                type: array
            required:
            - inputsCount
            - outputsCount
            - pipelinesCount
            - readyReplicas
            - selector
            - subscriptionsCount
            - targetsCount
            - unassignedTargets
            type: object
        required:
        - spec
        title: Cluster
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 46 characters and no dot, since pods and
            Services are named after it
          rule: size(self.metadata.name) <= 46 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.readyReplicas
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pipelines.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Pipeline
    plural: pipelines
    singular: pipeline
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef
      name: Cluster
      type: string
    - jsonPath: .spec.enabled
      name: Enabled
      type: boolean
    - jsonPath: .status.targetsCount
      name: Targets
      type: integer
    - jsonPath: .status.tunnelTargetPoliciesCount
      name: Tunnel_Target_Policies
      type: integer
    - jsonPath: .status.subscriptionsCount
      name: Subscriptions
      type: integer
    - jsonPath: .status.outputsCount
      name: Outputs
      type: integer
    - jsonPath: .status.inputsCount
      name: Inputs
      type: integer
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="ResourcesResolved")].status
      name: Resolved
      type: string
    - jsonPath: .status.conditions[?(@.type=="Delivering")].status
      name: Delivering
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Connects Targets, Subscriptions and Inputs to Outputs on one Cluster. Data
          never crosses Pipelines.
        properties:
          spec:
            description: >-
              What to collect, from where, and where it goes. For each kind the Pipeline
              takes the objects that it names and those that any of its selectors match, all in its
              own namespace.
            properties:
              changes:
                description: >-
                  With `TryFirst`, an edit of a Subscription, a TargetProfile or an Output is
                  tried on a few devices or on one pod, and is held back if it fails there. With
                  `Immediate` all get it at once. Unset means `TryFirst`.
                enum:
                - TryFirst
                - Immediate
                type: string
              clusterRef:
                description: The Cluster that runs this Pipeline.
                minLength: 1
                type: string
              enabled:
                description: Whether the Pipeline runs. Unset means off.
                type: boolean
              inputs:
                description: Message buses from which further data comes.
                properties:
                  inputRefs:
                    description: Inputs, by name.
                    items:
                      type: string
                    type: array
                  inputSelectors:
                    description: Inputs, by label.
                    items:
                      description: >-
                        Selects objects by their labels. All its terms must hold, so `{}` selects
                        everything.
                      properties:
                        matchExpressions:
                          description: Further terms that an object's labels must satisfy.
                          items:
                            description: One term of a label selector.
                            properties:
                              key:
                                description: The label that the term is about.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for `In` and `NotIn`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: >-
                                (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                size(self.values) > 0)
                          maxItems: 100
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that an object must have, with these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 1000
                    type: array
                  processorRefs:
                    description: Processors for every Input, run first and in this order. A name may repeat.
                    items:
                      type: string
                    type: array
                  processorSelectors:
                    description: >-
                      Further Processors, by label. They run once each, sorted by name, unless
                      already named.
                    items:
                      description: >-
                        Selects objects by their labels. All its terms must hold, so `{}` selects
                        everything.
                      properties:
                        matchExpressions:
                          description: Further terms that an object's labels must satisfy.
                          items:
                            description: One term of a label selector.
                            properties:
                              key:
                                description: The label that the term is about.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for `In` and `NotIn`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: >-
                                (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                size(self.values) > 0)
                          maxItems: 100
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that an object must have, with these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 1000
                    type: array
                type: object
              labels:
                additionalProperties:
                  type: string
                description: Tags added to all events of this Pipeline, before its output Processors run.
                type: object
              naming:
                description: "The names in the data. With `Qualified`, `source` is `<namespace>/<target>`, and `subscription-name` is `<namespace>/<pipeline>/<subscription>`. With `Plain` they are those that plain gNMIc would give: the annotation `operator.gnmic.dev/plain-name`, or else the inventory's name, or else the object's. Unset means `Qualified`."
                enum:
                - Qualified
                - Plain
                type: string
              outputs:
                description: Where the data goes. A Pipeline with no Output opens no streams.
                properties:
                  outputRefs:
                    description: Outputs, by name.
                    items:
                      type: string
                    type: array
                  outputSelectors:
                    description: Outputs, by label.
                    items:
                      description: >-
                        Selects objects by their labels. All its terms must hold, so `{}` selects
                        everything.
                      properties:
                        matchExpressions:
                          description: Further terms that an object's labels must satisfy.
                          items:
                            description: One term of a label selector.
                            properties:
                              key:
                                description: The label that the term is about.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for `In` and `NotIn`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: >-
                                (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                size(self.values) > 0)
                          maxItems: 100
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that an object must have, with these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 1000
                    type: array
                  processorRefs:
                    description: Processors for every Output, run first and in this order. A name may repeat.
                    items:
                      type: string
                    type: array
                  processorSelectors:
                    description: >-
                      Further Processors, by label. They run once each, sorted by name, unless
                      already named.
                    items:
                      description: >-
                        Selects objects by their labels. All its terms must hold, so `{}` selects
                        everything.
                      properties:
                        matchExpressions:
                          description: Further terms that an object's labels must satisfy.
                          items:
                            description: One term of a label selector.
                            properties:
                              key:
                                description: The label that the term is about.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for `In` and `NotIn`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: >-
                                (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                size(self.values) > 0)
                          maxItems: 100
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that an object must have, with these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 1000
                    type: array
                type: object
              subscriptionRefs:
                description: Subscriptions, by name. Each opens one stream to each Target.
                items:
                  type: string
                type: array
              subscriptionSelectors:
                description: Subscriptions, by label.
                items:
                  description: >-
                    Selects objects by their labels. All its terms must hold, so `{}` selects
                    everything.
                  properties:
                    matchExpressions:
                      description: Further terms that an object's labels must satisfy.
                      items:
                        description: One term of a label selector.
                        properties:
                          key:
                            description: The label that the term is about.
                            type: string
                          operator:
                            description: How the label relates to `values`.
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            type: string
                          values:
                            description: The values for `In` and `NotIn`.
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .values
                          message: In and NotIn need values; Exists and DoesNotExist take none
                          rule: >-
                            (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                            size(self.values) > 0)
                      maxItems: 100
                      type: array
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: Labels that an object must have, with these values.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 1000
                type: array
              targetRefs:
                description: Targets, by name.
                items:
                  type: string
                type: array
              targetSelectors:
                description: Targets, by label.
                items:
                  description: >-
                    Selects objects by their labels. All its terms must hold, so `{}` selects
                    everything.
                  properties:
                    matchExpressions:
                      description: Further terms that an object's labels must satisfy.
                      items:
                        description: One term of a label selector.
                        properties:
                          key:
                            description: The label that the term is about.
                            type: string
                          operator:
                            description: How the label relates to `values`.
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            type: string
                          values:
                            description: The values for `In` and `NotIn`.
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .values
                          message: In and NotIn need values; Exists and DoesNotExist take none
                          rule: >-
                            (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                            size(self.values) > 0)
                      maxItems: 100
                      type: array
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: Labels that an object must have, with these values.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 1000
                type: array
              tunnelTargetPolicyRefs:
                description: TunnelTargetPolicies, by name.
                items:
                  type: string
                type: array
              tunnelTargetPolicySelectors:
                description: TunnelTargetPolicies, by label.
                items:
                  description: >-
                    Selects objects by their labels. All its terms must hold, so `{}` selects
                    everything.
                  properties:
                    matchExpressions:
                      description: Further terms that an object's labels must satisfy.
                      items:
                        description: One term of a label selector.
                        properties:
                          key:
                            description: The label that the term is about.
                            type: string
                          operator:
                            description: How the label relates to `values`.
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            type: string
                          values:
                            description: The values for `In` and `NotIn`.
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .values
                          message: In and NotIn need values; Exists and DoesNotExist take none
                          rule: >-
                            (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                            size(self.values) > 0)
                      maxItems: 100
                      type: array
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: Labels that an object must have, with these values.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 1000
                type: array
            required:
            - clusterRef
            type: object
          status:
            default:
              inputsCount: 0
              observedGeneration: -1
              outputsCount: 0
              status: ""
              subscriptionsCount: 0
              targetsCount: 0
              tunnelTargetPoliciesCount: 0
            description: What the Pipeline selects, and whether it can run.
            properties:
              conditions:
                description: "`Ready`, `Delivering`, and `ResourcesResolved`, which names whatever is missing or held back."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              heldChanges:
                description: >-
                  The objects that run in their last good version, and not as they are now. It
                  lists the first 100.
                items:
                  properties:
                    generation:
                      description: The generation that is held back.
                      format: int64
                      type: integer
                    kind:
                      description: "`Subscription`, `Output`, `Input`, `Processor` or `TargetProfile`."
                      type: string
                    message:
                      description: Why it is held back.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    reason:
                      description: "`Unusable`, `OnTrial` or `TrialFailed`."
                      type: string
                    runningGeneration:
                      description: >-
                        The generation that runs. It is the same one if a Secret, a Service or a
                        `cross` value has gone.
                      format: int64
                      type: integer
                    target:
                      description: The Target on which its trial failed.
                      type: string
                  required:
                  - generation
                  - kind
                  - message
                  - name
                  - runningGeneration
                  type: object
                type: array
              inputsCount:
                description: The number of Inputs selected.
                format: int32
                type: integer
              observedGeneration:
                description: >-
                  The generation of the spec that this describes. It is -1 until an operator has
                  seen the object.
                format: int64
                type: integer
              outputs:
                description: Whether data reaches the sink of each Output that it names or selects.
                items:
                  properties:
                    cause:
                      description: Why it is failing, in one word.
                      type: string
                    message:
                      description: Why it is failing, or why its state is unknown.
                      type: string
                    name:
                      description: The Output's name.
                      type: string
                    state:
                      description: "`Delivering`, `Failing`, or `Unknown` while there is no evidence either way."
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              outputsCount:
                description: The number of Outputs selected.
                format: int32
                type: integer
              status:
                description: "`Active`, `Incomplete`, `Error` or `Disabled`."
                type: string
              streams:
                description: How many of its streams are in each state.
                properties:
                  down:
                    description: >-
                      Streams without a connection, a login, a pod, or a usable Subscription or
                      Output.
                    format: int32
                    type: integer
                  flowing:
                    description: Streams whose data arrives when it is due.
                    format: int32
                    type: integer
                  refused:
                    description: Streams that the device ends.
                    format: int32
                    type: integer
                  stale:
                    description: Streams that are open, and whose data is overdue.
                    format: int32
                    type: integer
                  starting:
                    description: Streams that have no answer yet, and still time for one.
                    format: int32
                    type: integer
                type: object
              subscriptionsCount:
                description: The number of Subscriptions selected.
                format: int32
                type: integer
              targetsCount:
                description: The number of Targets selected.
                format: int32
                type: integer
              tunnelTargetPoliciesCount:
                description: The number of TunnelTargetPolicies selected.
                format: int32
                type: integer
              warnings:
                description: What runs as written, and is probably not what was meant. It lists the first 20.
                items:
                  type: string
                type: array
            required:
            - inputsCount
            - outputsCount
            - status
            - subscriptionsCount
            - targetsCount
            - tunnelTargetPoliciesCount
            type: object
        required:
        - spec
        title: Pipeline
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targets.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Target
    plural: targets
    singular: target
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.profile
      name: Profile
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.connectionState
      name: State
      type: string
    - jsonPath: .status.conditions[0].message
      name: Problem
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.health
      name: Health
      priority: 1
      type: string
    - jsonPath: .status.clusterStates.*.pod
      name: Pod
      priority: 1
      type: string
    - jsonPath: .status.clusterStates.*.failedReason
      name: Failure
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One network device that speaks gNMI.
        properties:
          spec:
            description: Where the device is and how to log in to it.
            properties:
              address:
                description: "The device's gNMI address: `host:port`, or `[IPv6]:port`."
                maxLength: 300
                type: string
                x-kubernetes-validations:
                - message: must be host:port, with a port from 1 to 65535 and an IPv6 address in brackets
                  rule: >-
                    self.matches(r'^(\[[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*(%[A-Za-z0-9._-]+)?\]|[A-Za-z0-9._-]+):0*([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$')
              profile:
                description: The TargetProfile, in this namespace, with the device's connection settings.
                minLength: 1
                type: string
              suspend:
                description: Stop collecting from the device, as for maintenance.
                type: boolean
              suspension:
                description: Why `suspend` is set, and until when.
                properties:
                  reason:
                    description: What `explain` and the status page say about it, such as the number of a ticket.
                    maxLength: 1024
                    type: string
                  until:
                    description: >-
                      From this time on, `suspend` no longer counts and the device is collected from
                      again.
                    format: date-time
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - address
            - profile
            type: object
          status:
            description: What the collectors say about the device.
            properties:
              clusterStates:
                additionalProperties:
                  properties:
                    cause:
                      description: One word for the cause of `failedReason`, such as `LoginRefused`.
                      type: string
                    connectionState:
                      description: "The gRPC state: `IDLE`, `CONNECTING`, `READY`, `TRANSIENT_FAILURE` or `SHUTDOWN`."
                      type: string
                    failedReason:
                      description: Why the device does not deliver all that is asked of it.
                      type: string
                    lastUpdated:
                      description: When this entry last changed.
                      format: date-time
                      type: string
                    pod:
                      description: The collector pod that has the device.
                      type: string
                    state:
                      description: "`starting`, `running`, `stopping`, `stopped` or `failed`."
                      type: string
                    streams:
                      additionalProperties:
                        properties:
                          cause:
                            description: >-
                              One word for the cause, such as `RequestRefused`. A stream that is `Down`
                              shares that of its device.
                            type: string
                          message:
                            description: The device's own words, or for a `Stale` stream the operator's.
                            type: string
                          state:
                            description: "`Starting`, `Stale`, `Refused` or `Down`."
                            type: string
                        required:
                        - state
                        type: object
                      description: The streams that do not flow, by the same keys.
                      type: object
                    subscriptions:
                      additionalProperties:
                        type: string
                      description: "`running` or `stopped` for each stream, by `<namespace>/<pipeline>/<subscription>`."
                      type: object
                  required:
                  - pod
                  type: object
                description: The state in each Cluster, by the Cluster's name.
                type: object
              clusters:
                description: The number of Clusters that collect from the device.
                format: int32
                type: integer
              conditions:
                description: "`ResourcesResolved`, present only while the Target's profile or Secret cannot be used."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              connectionState:
                description: "`READY` if all streams deliver in all Clusters, else `DEGRADED`. If no Cluster collects, it is `SUSPENDED` or absent."
                type: string
              health:
                description: "`Flowing`, `Partial` or `Silent` if data arrives from all, some or none of its streams, or `Suspended`. It is absent while no Pipeline wants a stream from the device."
                type: string
              history:
                description: The last 10 changes of the Target's state, cause or pod, newest first.
                items:
                  properties:
                    cause:
                      description: One word for why it was `Partial` or `Silent`.
                      type: string
                    pod:
                      description: The pod that had the device. Those of several Clusters are separated by commas.
                      type: string
                    since:
                      description: When it began. It lasted until the entry above it.
                      format: date-time
                      type: string
                    state:
                      description: "`Flowing`, `Partial`, `Silent`, `Suspended` or `Unselected`."
                      type: string
                  required:
                  - since
                  - state
                  type: object
                type: array
            required:
            - clusters
            type: object
        required:
        - spec
        title: Target
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetprofiles.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: TargetProfile
    plural: targetprofiles
    singular: targetprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.credentialsRef
      name: Credentials
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Credentials and connection settings that Targets share.
        properties:
          spec:
            description: >-
              How to connect. Connections use verified TLS unless `insecure` or `skipVerify`
              is set.
            properties:
              credentialsRef:
                description: A Secret in this namespace with the keys `username` and `password`, or `token`.
                type: string
              encoding:
                default: JSON
                description: "The encoding for Subscriptions that name none: `JSON`, `JSON_IETF`, `PROTO`, `ASCII` or `BYTES`, in any case."
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be one of JSON, JSON_IETF, PROTO, ASCII, BYTES
                  rule: >-
                    self.upperAscii().replace('-', '_') in ['JSON', 'JSON_IETF', 'PROTO', 'ASCII',
                    'BYTES']
              grpcKeepAlive:
                description: gRPC pings, which notice a device that froze.
                properties:
                  permitWithoutStream:
                    description: Ping also while no stream is open.
                    type: boolean
                  time:
                    description: How long a connection may be silent before a ping.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                      rule: >-
                        self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                    - message: must be at least 1s
                      rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
                  timeout:
                    description: How long to wait for the ping's answer.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                      rule: >-
                        self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                    - message: must be at least 1s
                      rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
                required:
                - time
                - timeout
                type: object
              gzipCompression:
                description: Compress gRPC messages with gzip.
                type: boolean
              insecure:
                description: Connect in plaintext.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: Tags added to all events of the Targets that use this profile.
                type: object
              proxy:
                description: A proxy through which to dial, as `socks5://host:port`.
                type: string
                x-kubernetes-validations:
                - message: must be socks5://host:port
                  rule: self == '' || self.startsWith('socks5://')
              retryTimer:
                default: 2s
                description: How long the collector waits before it reopens a broken stream.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                - message: must be at least 2s
                  rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('2s')"
              skipVerify:
                description: Use TLS without verifying the device's certificate.
                type: boolean
              targetLabels:
                description: >-
                  The labels of those Targets that become tags too, and win over `labels`. A
                  label that discovery had to rewrite has its original value.
                items:
                  type: string
                type: array
              tcpKeepAlive:
                description: The interval of TCP keepalive probes.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                - message: must be at least 1s
                  rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
              timeout:
                default: 10s
                description: How long a connection attempt may take.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                - message: must be at least 1s
                  rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
              tls:
                description: Further TLS settings.
                properties:
                  cipherSuites:
                    description: The cipher suites to offer, by their IANA names.
                    items:
                      type: string
                    type: array
                  maxVersion:
                    description: The newest TLS version to offer.
                    enum:
                    - "1.1"
                    - "1.2"
                    - "1.3"
                    type: string
                  minVersion:
                    description: The oldest TLS version to accept.
                    enum:
                    - "1.1"
                    - "1.2"
                    - "1.3"
                    type: string
                  serverName:
                    description: >-
                      The name that the device's certificate must have, instead of the host in its
                      address.
                    type: string
                type: object
              tlsCA:
                description: "The CAs that sign the devices' certificates, instead of the image's: PEM text, a Secret as `name` (key `ca.crt`) or `name/key`, or an absolute path in the collector pod."
                type: string
              tlsCert:
                description: >-
                  The client certificate, in any form that `tlsCA` takes. A Secret's default key
                  is `tls.crt`.
                type: string
              tlsKey:
                description: >-
                  The client key, in any form that `tlsCA` takes. A Secret's default key is
                  `tls.key`.
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .insecure
              message: means plaintext, so it excludes tls, tlsCA, tlsCert and tlsKey
              rule: "!has(self.insecure) || !self.insecure || !(has(self.tls) || has(self.tlsCA) || has(self.tlsCert) || has(self.tlsKey))"
            - fieldPath: .tlsKey
              message: tlsCert and tlsKey must be set together
              rule: has(self.tlsCert) == has(self.tlsKey)
          status:
            description: Empty. A problem with this object shows on the Pipelines that use it.
            type: object
        required:
        - spec
        title: TargetProfile
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: subscriptions.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Subscription
    plural: subscriptions
    singular: subscription
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.sampleInterval
      name: SampleInterval
      type: string
    - jsonPath: .spec.encoding
      name: Encoding
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The paths to collect from a device, and how often.
        properties:
          spec:
            description: The gNMI Subscribe request to send.
            properties:
              cross:
                description: >-
                  Other objects to read. Free text in this spec may then use them, as in `{{
                  .cross.db.status.host }}`.
                items:
                  description: One read.
                  properties:
                    as:
                      description: The result's key under `.cross`. Unset means `crd`.
                      type: string
                    crd:
                      description: The catalogue entry to read, such as `publicendpoint`.
                      type: string
                    labelSelector:
                      additionalProperties:
                        type: string
                      description: Picks the catalogue entry by its labels instead.
                      type: object
                    selector:
                      description: Which of the entry's objects to read.
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels, whose values may be templates. They replace `name` and `namespace`.
                          type: object
                        name:
                          description: The object's name. It may be a template.
                          type: string
                        namespace:
                          description: The object's namespace. It may be a template. Unset means the reader's own.
                          type: string
                      type: object
                    source:
                      description: Another operator to read from. Unset means this cluster.
                      properties:
                        auth:
                          description: The bearer token to send.
                          properties:
                            secretRef:
                              description: The Secret key with the token.
                              properties:
                                key:
                                  description: The key that holds the token.
                                  type: string
                                name:
                                  description: The Secret's name.
                                  type: string
                                namespace:
                                  description: Only the catalogue file may name another one than the reader's own.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            token:
                              description: >-
                                The token itself. Only in the catalogue file may it be `$NAME`, from the
                                operator's environment.
                              type: string
                          type: object
                        cacheFor:
                          description: >-
                            How long an answer is used before it is asked for again, 1s at least. Unset
                            means 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                            rule: >-
                              self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                        endpoint:
                          description: >-
                            A whole URL that answers with a JSON object, instead of `host` and `type`. It
                            may be a template.
                          type: string
                        host:
                          description: The other operator's base URL.
                          type: string
                        namespace:
                          description: The namespace at the other site, instead of the selector's.
                          type: string
                        protocol:
                          description: Another name for `type`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                        type:
                          description: What to read there. Unset means `cr`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                      type: object
                    strategy:
                      description: "`first`, the default, or `all`, which gives a list of all that `matchLabels` finds."
                      enum:
                      - first
                      - all
                      type: string
                  type: object
                maxItems: 32
                type: array
              depth:
                description: >-
                  How many levels below each path to return, for devices with gNMI's depth
                  extension.
                format: int32
                minimum: 0.0
                type: integer
              encoding:
                description: "`JSON`, `JSON_IETF`, `PROTO`, `ASCII` or `BYTES`, in any case. Unset means the profile's."
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be one of JSON, JSON_IETF, PROTO, ASCII, BYTES
                  rule: >-
                    self.upperAscii().replace('-', '_') in ['JSON', 'JSON_IETF', 'PROTO', 'ASCII',
                    'BYTES']
              heartbeatInterval:
                description: >-
                  How often the device repeats an unchanged value that it would otherwise keep
                  back.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
              history:
                description: >-
                  Past data, by gNMI's history extension. The collector cannot be given this, so
                  a Subscription that sets it is held back and its Pipelines say so.
                properties:
                  end:
                    description: The end of that period.
                    format: date-time
                    type: string
                  snapshot:
                    description: The moment whose state to return.
                    format: date-time
                    type: string
                  start:
                    description: The start of the period whose updates to return.
                    format: date-time
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .start
                  message: must be before end
                  rule: "!has(self.start) || !has(self.end) || self.start < self.end"
              mode:
                description: "`STREAM/SAMPLE` (the default), `STREAM/ON_CHANGE`, `STREAM/TARGET_DEFINED`, `ONCE` or `POLL`, in any case and with `-` or `_`. `STREAM/` may be left out; `STREAM` alone means `STREAM/TARGET_DEFINED`. `ONCE` and `POLL` run again when the annotation `operator.gnmic.dev/requested-at` changes."
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: >-
                    must be one of STREAM/SAMPLE, STREAM/ON_CHANGE, STREAM/TARGET_DEFINED, ONCE,
                    POLL, STREAM, SAMPLE, ON_CHANGE, TARGET_DEFINED
                  rule: >-
                    self.upperAscii().replace('-', '_') in ['STREAM/SAMPLE', 'STREAM/ON_CHANGE',
                    'STREAM/TARGET_DEFINED', 'ONCE', 'POLL', 'STREAM', 'SAMPLE', 'ON_CHANGE',
                    'TARGET_DEFINED']
              paths:
                description: The paths, such as `/interfaces/interface[name=*]/state/counters`.
                items:
                  type: string
                type: array
              prefix:
                description: A path that all of `paths` are relative to.
                type: string
              qos:
                description: The DSCP value with which the device marks the stream's packets.
                format: int32
                minimum: 0.0
                type: integer
              sampleInterval:
                description: The time between samples. With `POLL`, the time between polls, 10s at least.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
              streamSubscriptions:
                description: >-
                  Other Subscriptions whose paths, stream modes and intervals join this one's
                  stream.
                items:
                  type: string
                type: array
              suppressRedundant:
                description: Leave out samples whose value did not change.
                type: boolean
              target:
                description: The `target` field of the gNMI prefix. It has nothing to do with Target objects.
                type: string
              updatesOnly:
                description: Skip the current state and send only later updates.
                type: boolean
            type: object
            x-kubernetes-validations:
            - fieldPath: .paths
              message: paths or streamSubscriptions must have an entry
              rule: >-
                (has(self.paths) && size(self.paths) > 0) || (has(self.streamSubscriptions) &&
                size(self.streamSubscriptions) > 0)
            - fieldPath: .streamSubscriptions
              message: needs a STREAM mode
              rule: "!has(self.streamSubscriptions) || size(self.streamSubscriptions) == 0 || !has(self.mode) || !(self.mode.upperAscii() in ['ONCE', 'POLL'])"
          status:
            description: >-
              How its templates stand, and whether an Output delivers. Other problems with
              this object show on the Pipelines that use it.
            properties:
              conditions:
                description: "`CrossResolved`, and `CrossStale` while a last value stands in for one that cannot be read. An Output that is in use also has `Delivering`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: Subscription
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: outputs.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Output
    plural: outputs
    singular: output
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Delivering")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A destination for telemetry. Each Pipeline that selects it gets its own copy.
        properties:
          spec:
            description: The kind of destination and its settings.
            properties:
              config:
                description: The settings of that type, as gNMIc documents them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                description: Settings that come from Secrets, and replace those in `config`.
                items:
                  properties:
                    path:
                      description: The setting, with dots between nested keys, such as `sasl.password`.
                      maxLength: 256
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: The Secret key that holds its value, a string.
                      properties:
                        key:
                          description: The key.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - path
                  - secretKeyRef
                  type: object
                type: array
              cross:
                description: >-
                  Other objects to read. Free text in this spec may then use them, as in `{{
                  .cross.db.status.host }}`.
                items:
                  description: One read.
                  properties:
                    as:
                      description: The result's key under `.cross`. Unset means `crd`.
                      type: string
                    crd:
                      description: The catalogue entry to read, such as `publicendpoint`.
                      type: string
                    labelSelector:
                      additionalProperties:
                        type: string
                      description: Picks the catalogue entry by its labels instead.
                      type: object
                    selector:
                      description: Which of the entry's objects to read.
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels, whose values may be templates. They replace `name` and `namespace`.
                          type: object
                        name:
                          description: The object's name. It may be a template.
                          type: string
                        namespace:
                          description: The object's namespace. It may be a template. Unset means the reader's own.
                          type: string
                      type: object
                    source:
                      description: Another operator to read from. Unset means this cluster.
                      properties:
                        auth:
                          description: The bearer token to send.
                          properties:
                            secretRef:
                              description: The Secret key with the token.
                              properties:
                                key:
                                  description: The key that holds the token.
                                  type: string
                                name:
                                  description: The Secret's name.
                                  type: string
                                namespace:
                                  description: Only the catalogue file may name another one than the reader's own.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            token:
                              description: >-
                                The token itself. Only in the catalogue file may it be `$NAME`, from the
                                operator's environment.
                              type: string
                          type: object
                        cacheFor:
                          description: >-
                            How long an answer is used before it is asked for again, 1s at least. Unset
                            means 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                            rule: >-
                              self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                        endpoint:
                          description: >-
                            A whole URL that answers with a JSON object, instead of `host` and `type`. It
                            may be a template.
                          type: string
                        host:
                          description: The other operator's base URL.
                          type: string
                        namespace:
                          description: The namespace at the other site, instead of the selector's.
                          type: string
                        protocol:
                          description: Another name for `type`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                        type:
                          description: What to read there. Unset means `cr`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                      type: object
                    strategy:
                      description: "`first`, the default, or `all`, which gives a list of all that `matchLabels` finds."
                      enum:
                      - first
                      - all
                      type: string
                  type: object
                maxItems: 32
                type: array
              service:
                description: The Service through which a `prometheus` Output is scraped.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service. The operator's own keys win.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the Service. The operator's own keys win.
                    type: object
                  type:
                    default: ClusterIP
                    description: The type of the Service.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              serviceRef:
                description: A Service whose address the Output sends to.
                properties:
                  name:
                    description: The name of the Service.
                    minLength: 1
                    type: string
                  namespace:
                    description: The namespace of the Service. Unset means the Output's.
                    type: string
                  port:
                    description: The port's name or number, as a string. Unset means the Service's first port.
                    type: string
                  url:
                    description: A path to append to the address, such as `api/v1/write`.
                    type: string
                required:
                - name
                type: object
              serviceSelector:
                description: Services, by label, whose addresses the Output sends to.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that the Services must have.
                    type: object
                  namespace:
                    description: The namespace to search. Unset means the Output's.
                    type: string
                  port:
                    description: The port's name or number, as a string. Unset means each Service's first port.
                    type: string
                  url:
                    description: A path to append to each address, such as `api/v1/write`.
                    type: string
                required:
                - matchLabels
                type: object
              type:
                description: The gNMIc output type.
                enum:
                - file
                - kafka
                - prometheus
                - prometheus_write
                - nats
                - jetstream
                - influxdb
                - tcp
                - udp
                - otlp
                - clickhouse
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - fieldPath: .service
              message: applies only to type prometheus
              rule: "!has(self.service) || self.type == 'prometheus'"
            - fieldPath: .type
              message: >-
                takes no serviceRef or serviceSelector; kafka, nats, jetstream, influxdb, otlp,
                clickhouse and prometheus_write do
              rule: "!(has(self.serviceRef) || has(self.serviceSelector)) || !(self.type in ['prometheus', 'file', 'tcp', 'udp'])"
          status:
            description: >-
              How its templates stand, and whether an Output delivers. Other problems with
              this object show on the Pipelines that use it.
            properties:
              conditions:
                description: "`CrossResolved`, and `CrossStale` while a last value stands in for one that cannot be read. An Output that is in use also has `Delivering`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: Output
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inputs.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Input
    plural: inputs
    singular: input
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A message bus from which every pod of a Cluster reads telemetry.
        properties:
          spec:
            description: The kind of bus and its settings.
            properties:
              config:
                description: The settings of that type, as gNMIc documents them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                description: Settings that come from Secrets, and replace those in `config`.
                items:
                  properties:
                    path:
                      description: The setting, with dots between nested keys, such as `sasl.password`.
                      maxLength: 256
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: The Secret key that holds its value, a string.
                      properties:
                        key:
                          description: The key.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - path
                  - secretKeyRef
                  type: object
                type: array
              cross:
                description: >-
                  Other objects to read. Free text in this spec may then use them, as in `{{
                  .cross.db.status.host }}`.
                items:
                  description: One read.
                  properties:
                    as:
                      description: The result's key under `.cross`. Unset means `crd`.
                      type: string
                    crd:
                      description: The catalogue entry to read, such as `publicendpoint`.
                      type: string
                    labelSelector:
                      additionalProperties:
                        type: string
                      description: Picks the catalogue entry by its labels instead.
                      type: object
                    selector:
                      description: Which of the entry's objects to read.
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels, whose values may be templates. They replace `name` and `namespace`.
                          type: object
                        name:
                          description: The object's name. It may be a template.
                          type: string
                        namespace:
                          description: The object's namespace. It may be a template. Unset means the reader's own.
                          type: string
                      type: object
                    source:
                      description: Another operator to read from. Unset means this cluster.
                      properties:
                        auth:
                          description: The bearer token to send.
                          properties:
                            secretRef:
                              description: The Secret key with the token.
                              properties:
                                key:
                                  description: The key that holds the token.
                                  type: string
                                name:
                                  description: The Secret's name.
                                  type: string
                                namespace:
                                  description: Only the catalogue file may name another one than the reader's own.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            token:
                              description: >-
                                The token itself. Only in the catalogue file may it be `$NAME`, from the
                                operator's environment.
                              type: string
                          type: object
                        cacheFor:
                          description: >-
                            How long an answer is used before it is asked for again, 1s at least. Unset
                            means 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                            rule: >-
                              self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                        endpoint:
                          description: >-
                            A whole URL that answers with a JSON object, instead of `host` and `type`. It
                            may be a template.
                          type: string
                        host:
                          description: The other operator's base URL.
                          type: string
                        namespace:
                          description: The namespace at the other site, instead of the selector's.
                          type: string
                        protocol:
                          description: Another name for `type`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                        type:
                          description: What to read there. Unset means `cr`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                      type: object
                    strategy:
                      description: "`first`, the default, or `all`, which gives a list of all that `matchLabels` finds."
                      enum:
                      - first
                      - all
                      type: string
                  type: object
                maxItems: 32
                type: array
              type:
                description: The gNMIc input type. Current gNMIc releases have dropped `stan`.
                enum:
                - kafka
                - nats
                - jetstream
                - stan
                type: string
            required:
            - type
            type: object
          status:
            description: >-
              How its templates stand, and whether an Output delivers. Other problems with
              this object show on the Pipelines that use it.
            properties:
              conditions:
                description: "`CrossResolved`, and `CrossStale` while a last value stands in for one that cannot be read. An Output that is in use also has `Delivering`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: Input
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: processors.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: Processor
    plural: processors
    singular: processor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A step that changes or filters events. A Pipeline attaches it to its Outputs or
          Inputs.
        properties:
          spec:
            description: The kind of transformation and its settings.
            properties:
              config:
                description: The settings of that type, as gNMIc documents them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              cross:
                description: >-
                  Other objects to read. Free text in this spec may then use them, as in `{{
                  .cross.db.status.host }}`.
                items:
                  description: One read.
                  properties:
                    as:
                      description: The result's key under `.cross`. Unset means `crd`.
                      type: string
                    crd:
                      description: The catalogue entry to read, such as `publicendpoint`.
                      type: string
                    labelSelector:
                      additionalProperties:
                        type: string
                      description: Picks the catalogue entry by its labels instead.
                      type: object
                    selector:
                      description: Which of the entry's objects to read.
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels, whose values may be templates. They replace `name` and `namespace`.
                          type: object
                        name:
                          description: The object's name. It may be a template.
                          type: string
                        namespace:
                          description: The object's namespace. It may be a template. Unset means the reader's own.
                          type: string
                      type: object
                    source:
                      description: Another operator to read from. Unset means this cluster.
                      properties:
                        auth:
                          description: The bearer token to send.
                          properties:
                            secretRef:
                              description: The Secret key with the token.
                              properties:
                                key:
                                  description: The key that holds the token.
                                  type: string
                                name:
                                  description: The Secret's name.
                                  type: string
                                namespace:
                                  description: Only the catalogue file may name another one than the reader's own.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            token:
                              description: >-
                                The token itself. Only in the catalogue file may it be `$NAME`, from the
                                operator's environment.
                              type: string
                          type: object
                        cacheFor:
                          description: >-
                            How long an answer is used before it is asked for again, 1s at least. Unset
                            means 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                            rule: >-
                              self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                        endpoint:
                          description: >-
                            A whole URL that answers with a JSON object, instead of `host` and `type`. It
                            may be a template.
                          type: string
                        host:
                          description: The other operator's base URL.
                          type: string
                        namespace:
                          description: The namespace at the other site, instead of the selector's.
                          type: string
                        protocol:
                          description: Another name for `type`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                        type:
                          description: What to read there. Unset means `cr`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                      type: object
                    strategy:
                      description: "`first`, the default, or `all`, which gives a list of all that `matchLabels` finds."
                      enum:
                      - first
                      - all
                      type: string
                  type: object
                maxItems: 32
                type: array
              type:
                description: >-
                  The gNMIc processor type. Collectors load no plugins, so `event-plugin` is held
                  back.
                enum:
                - event-add-tag
                - event-allow
                - event-combine
                - event-convert
                - event-data-convert
                - event-date-string
                - event-delete
                - event-drop
                - event-duration-convert
                - event-extract-tags
                - event-group-by
                - event-ieee-float32
                - event-ieeefloat32
                - event-jq
                - event-merge
                - event-override-ts
                - event-plugin
                - event-rate-limit
                - event-starlark
                - event-strings
                - event-time-epoch
                - event-to-tag
                - event-trigger
                - event-value-tag
                - event-value-tag-v2
                - event-write
                type: string
            required:
            - type
            type: object
          status:
            description: >-
              How its templates stand, and whether an Output delivers. Other problems with
              this object show on the Pipelines that use it.
            properties:
              conditions:
                description: "`CrossResolved`, and `CrossStale` while a last value stands in for one that cannot be read. An Output that is in use also has `Delivering`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: Processor
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tunneltargetpolicies.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: TunnelTargetPolicy
    plural: tunneltargetpolicies
    singular: tunneltargetpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.profile
      name: Profile
      type: string
    - jsonPath: .status.connectedTargets
      name: Connected
      type: integer
    - jsonPath: .status.streamingTargets
      name: Streaming
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Matches devices that dial out through a gRPC tunnel. They get the Subscriptions
          of the Pipelines that select the policy.
        properties:
          spec:
            description: Which devices the policy covers, and how to log in to them.
            properties:
              match:
                description: The devices to match. Unset means all.
                properties:
                  id:
                    description: An unanchored RE2 pattern for the ID that the device announces.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must be an RE2 pattern
                      rule: "''.matches(self) in [true, false]"
                  type:
                    description: An unanchored RE2 pattern for the type that the device announces.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must be an RE2 pattern
                      rule: "''.matches(self) in [true, false]"
                type: object
              profile:
                description: >-
                  The TargetProfile, in this namespace, for the matching devices. Where policies
                  overlap, that of the first by name applies.
                minLength: 1
                type: string
            required:
            - profile
            type: object
          status:
            default:
              connectedTargets: 0
              observedGeneration: -1
              streamingTargets: 0
            description: The devices that are connected through the policy.
            properties:
              conditions:
                description: "`Ready`, whose message also names devices that fail."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              connectedTargets:
                description: The number of matching devices that have a tunnel open.
                format: int32
                type: integer
              observedGeneration:
                description: >-
                  The generation of the spec that this describes. It is -1 until an operator has
                  seen the object.
                format: int64
                type: integer
              streamingTargets:
                description: The number of those whose streams are all open.
                format: int32
                type: integer
            required:
            - connectedTargets
            - streamingTargets
            type: object
        required:
        - spec
        title: TunnelTargetPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetsources.operator.gnmic.dev
spec:
  group: operator.gnmic.dev
  names:
    categories:
    - gnmic
    kind: TargetSource
    plural: targetsources
    singular: targetsource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.type
      name: Type
      type: string
    - jsonPath: .status.managed
      name: Targets
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .spec.suspend
      name: Suspended
      priority: 1
      type: boolean
    - jsonPath: .status.lastSuccessfulSyncTime
      name: Last Sync
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps one Target for each device of an inventory.
        properties:
          spec:
            description: Where the devices come from, and how they become Targets.
            properties:
              cross:
                description: >-
                  Other objects to read. Free text in this spec may then use them, as in `{{
                  .cross.db.status.host }}`.
                items:
                  description: One read.
                  properties:
                    as:
                      description: The result's key under `.cross`. Unset means `crd`.
                      type: string
                    crd:
                      description: The catalogue entry to read, such as `publicendpoint`.
                      type: string
                    labelSelector:
                      additionalProperties:
                        type: string
                      description: Picks the catalogue entry by its labels instead.
                      type: object
                    selector:
                      description: Which of the entry's objects to read.
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels, whose values may be templates. They replace `name` and `namespace`.
                          type: object
                        name:
                          description: The object's name. It may be a template.
                          type: string
                        namespace:
                          description: The object's namespace. It may be a template. Unset means the reader's own.
                          type: string
                      type: object
                    source:
                      description: Another operator to read from. Unset means this cluster.
                      properties:
                        auth:
                          description: The bearer token to send.
                          properties:
                            secretRef:
                              description: The Secret key with the token.
                              properties:
                                key:
                                  description: The key that holds the token.
                                  type: string
                                name:
                                  description: The Secret's name.
                                  type: string
                                namespace:
                                  description: Only the catalogue file may name another one than the reader's own.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            token:
                              description: >-
                                The token itself. Only in the catalogue file may it be `$NAME`, from the
                                operator's environment.
                              type: string
                          type: object
                        cacheFor:
                          description: >-
                            How long an answer is used before it is asked for again, 1s at least. Unset
                            means 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                            rule: >-
                              self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                        endpoint:
                          description: >-
                            A whole URL that answers with a JSON object, instead of `host` and `type`. It
                            may be a template.
                          type: string
                        host:
                          description: The other operator's base URL.
                          type: string
                        namespace:
                          description: The namespace at the other site, instead of the selector's.
                          type: string
                        protocol:
                          description: Another name for `type`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                        type:
                          description: What to read there. Unset means `cr`.
                          enum:
                          - cr
                          - health
                          - metrics
                          - info
                          - events
                          type: string
                      type: object
                    strategy:
                      description: "`first`, the default, or `all`, which gives a list of all that `matchLabels` finds."
                      enum:
                      - first
                      - all
                      type: string
                  type: object
                maxItems: 32
                type: array
              interval:
                default: 5m
                description: The time from a successful run to the next.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                - message: must be at least 10s
                  rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('10s')"
              maxTargets:
                default: 10000
                description: A run that gives more Targets than this writes nothing. 0 means no limit.
                format: int32
                minimum: 0.0
                type: integer
              prune:
                description: When the Target of a device that is gone may be deleted.
                properties:
                  allowEmptySource:
                    description: Whether an inventory without devices is believed.
                    type: boolean
                  maxDeleteRatio:
                    default: 50
                    description: >-
                      The largest share of the Targets, in percent, that one run may delete without
                      approval.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                type: object
              source:
                description: The inventory.
                properties:
                  configMap:
                    description: JSON or YAML in a ConfigMap.
                    properties:
                      key:
                        description: The key to read. Unset means every key, in sorted order.
                        type: string
                      mapping:
                        description: >-
                          How to read a document that is not a list of `{name, address, port, profile,
                          labels}`.
                        properties:
                          address:
                            description: >-
                              Gives its IP address or host name; a prefix length is dropped. Unset means
                              `item.address`.
                            type: string
                          items:
                            description: Gives the list of devices. Unset means `self`.
                            type: string
                          labels:
                            description: Gives a map of its labels. Unset means `item.labels`.
                            type: string
                          name:
                            description: Gives the device's name. Unset means `item.name`.
                            type: string
                          onError:
                            default: Skip
                            description: Whether a device that cannot be read is skipped, or fails the whole run.
                            enum:
                            - Skip
                            - Fail
                            type: string
                          port:
                            description: >-
                              Gives its port, as a number or a string; 0 means `target.port`. Unset means
                              `item.port`.
                            type: string
                          profile:
                            description: >-
                              Gives its TargetProfile; an empty string means `target.profile`. Unset means
                              `item.profile`.
                            type: string
                          suspend:
                            description: "Gives whether to suspend its Target: a boolean, a reason, or a map with `reason` and `until`. Null and an empty string mean no. Unset means that the inventory suspends nothing."
                            type: string
                        type: object
                      name:
                        description: The object, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  http:
                    description: An HTTP API.
                    properties:
                      auth:
                        description: How to log in.
                        properties:
                          basic:
                            description: HTTP basic authentication.
                            properties:
                              passwordKey:
                                description: The key of the password. Unset means `password`.
                                type: string
                              secretRef:
                                description: The Secret with the username and the password.
                                properties:
                                  name:
                                    description: The Secret's name, in this namespace.
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              usernameKey:
                                description: The key of the username. Unset means `username`.
                                type: string
                            required:
                            - secretRef
                            type: object
                          header:
                            description: A secret in a header of its own.
                            properties:
                              name:
                                description: The header's name.
                                minLength: 1
                                type: string
                              secretRef:
                                description: The Secret key with its value.
                                properties:
                                  key:
                                    description: The key.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: The object's name.
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - name
                            - secretRef
                            type: object
                          token:
                            description: A token in the `Authorization` header.
                            properties:
                              scheme:
                                description: The word before the token. Unset means `Bearer`.
                                type: string
                              secretRef:
                                description: The Secret key with the token.
                                properties:
                                  key:
                                    description: The key.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: The object's name.
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretRef
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of basic, token and header
                          rule: "[has(self.basic), has(self.token), has(self.header)].exists_one(set, set)"
                      body:
                        description: >-
                          The body of a POST. If it is JSON, `Content-Type` says so unless `headers` set
                          it.
                        type: string
                      headers:
                        additionalProperties:
                          type: string
                        description: Headers for every request. Those of `auth` win.
                        type: object
                      mapping:
                        description: >-
                          How to read a document that is not a list of `{name, address, port, profile,
                          labels}`.
                        properties:
                          address:
                            description: >-
                              Gives its IP address or host name; a prefix length is dropped. Unset means
                              `item.address`.
                            type: string
                          items:
                            description: Gives the list of devices. Unset means `self`.
                            type: string
                          labels:
                            description: Gives a map of its labels. Unset means `item.labels`.
                            type: string
                          name:
                            description: Gives the device's name. Unset means `item.name`.
                            type: string
                          onError:
                            default: Skip
                            description: Whether a device that cannot be read is skipped, or fails the whole run.
                            enum:
                            - Skip
                            - Fail
                            type: string
                          port:
                            description: >-
                              Gives its port, as a number or a string; 0 means `target.port`. Unset means
                              `item.port`.
                            type: string
                          profile:
                            description: >-
                              Gives its TargetProfile; an empty string means `target.profile`. Unset means
                              `item.profile`.
                            type: string
                          suspend:
                            description: "Gives whether to suspend its Target: a boolean, a reason, or a map with `reason` and `until`. Null and an empty string mean no. Unset means that the inventory suspends nothing."
                            type: string
                        type: object
                      method:
                        default: GET
                        description: The HTTP method.
                        enum:
                        - GET
                        - POST
                        type: string
                      pagination:
                        description: >-
                          How to find the next page. A `Link` header with `rel="next"` is followed in any
                          case.
                        properties:
                          bodyField:
                            description: The field of the JSON body that carries a token, such as `variables.offset`.
                            type: string
                          maxPages:
                            default: 100
                            description: The most pages that one run reads. If there are more, nothing is deleted.
                            format: int32
                            minimum: 1.0
                            type: integer
                          nextField:
                            description: >-
                              A CEL expression over `self`, and `page`, the number of pages read so far. It
                              gives the next page's URL or token, or null after the last.
                            type: string
                          requestParam:
                            description: The query parameter that carries a token.
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .nextField
                          message: is needed by requestParam and bodyField
                          rule: has(self.nextField) || !(has(self.requestParam) || has(self.bodyField))
                        - fieldPath: .bodyField
                          message: excludes requestParam
                          rule: "!has(self.requestParam) || !has(self.bodyField)"
                      tls:
                        description: Settings for an https URL.
                        properties:
                          caBundleRef:
                            description: The ConfigMap key with the CAs to trust, as PEM, instead of the system's.
                            properties:
                              key:
                                description: The key.
                                minLength: 1
                                type: string
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          clientCertRef:
                            description: A Secret with `tls.crt` and `tls.key`, for mutual TLS.
                            properties:
                              name:
                                description: The Secret's name, in this namespace.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Do not verify the server's certificate.
                            type: boolean
                        type: object
                      url:
                        description: The address of the first page. No request goes to another scheme, host or port.
                        type: string
                        x-kubernetes-validations:
                        - message: must start with http:// or https://
                          rule: self.matches('^(?i)https?://') || self.startsWith('{{')
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .body
                      message: is sent only with method POST
                      rule: "!has(self.body) || self.body == '' || self.method == 'POST'"
                    - fieldPath: .pagination.bodyField
                      message: needs a JSON body
                      rule: "!has(self.pagination) || !has(self.pagination.bodyField) || has(self.body)"
                  secret:
                    description: JSON or YAML in a Secret.
                    properties:
                      key:
                        description: The key to read. Unset means every key, in sorted order.
                        type: string
                      mapping:
                        description: >-
                          How to read a document that is not a list of `{name, address, port, profile,
                          labels}`.
                        properties:
                          address:
                            description: >-
                              Gives its IP address or host name; a prefix length is dropped. Unset means
                              `item.address`.
                            type: string
                          items:
                            description: Gives the list of devices. Unset means `self`.
                            type: string
                          labels:
                            description: Gives a map of its labels. Unset means `item.labels`.
                            type: string
                          name:
                            description: Gives the device's name. Unset means `item.name`.
                            type: string
                          onError:
                            default: Skip
                            description: Whether a device that cannot be read is skipped, or fails the whole run.
                            enum:
                            - Skip
                            - Fail
                            type: string
                          port:
                            description: >-
                              Gives its port, as a number or a string; 0 means `target.port`. Unset means
                              `item.port`.
                            type: string
                          profile:
                            description: >-
                              Gives its TargetProfile; an empty string means `target.profile`. Unset means
                              `item.profile`.
                            type: string
                          suspend:
                            description: "Gives whether to suspend its Target: a boolean, a reason, or a map with `reason` and `until`. Null and an empty string mean no. Unset means that the inventory suspends nothing."
                            type: string
                        type: object
                      name:
                        description: The object, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  static:
                    description: A list written here.
                    properties:
                      devices:
                        description: The devices.
                        items:
                          properties:
                            address:
                              description: Its IP address or host name.
                              minLength: 1
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: Labels for its Target.
                              type: object
                            name:
                              description: The device's name. Its Target is `<source>-<name>`.
                              minLength: 1
                              type: string
                            port:
                              description: Its gNMI port, instead of `target.port`.
                              format: int32
                              maximum: 65535.0
                              minimum: 0.0
                              type: integer
                            profile:
                              description: Its TargetProfile, instead of `target.profile`.
                              type: string
                          required:
                          - address
                          - name
                          type: object
                        minItems: 1
                        type: array
                    required:
                    - devices
                    type: object
                  type:
                    description: Which of the other fields is set.
                    enum:
                    - HTTP
                    - Static
                    - ConfigMap
                    - Secret
                    type: string
                required:
                - type
                type: object
                x-kubernetes-validations:
                - fieldPath: .http
                  message: must be set if, and only if, type is HTTP
                  rule: has(self.http) == (self.type == 'HTTP')
                - fieldPath: .static
                  message: must be set if, and only if, type is Static
                  rule: has(self.static) == (self.type == 'Static')
                - fieldPath: .configMap
                  message: must be set if, and only if, type is ConfigMap
                  rule: has(self.configMap) == (self.type == 'ConfigMap')
                - fieldPath: .secret
                  message: must be set if, and only if, type is Secret
                  rule: has(self.secret) == (self.type == 'Secret')
              suspend:
                description: Stop discovery and leave the Targets as they are.
                type: boolean
              target:
                description: What a Target gets where the inventory says nothing.
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for every Target. A device's own labels win.
                    type: object
                  port:
                    default: 57400
                    description: The gNMI port.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  profile:
                    description: The TargetProfile.
                    type: string
                type: object
              timeout:
                default: 1m
                description: >-
                  How long reading the inventory may take, all pages together. It is cut to
                  `interval`.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                  rule: >-
                    self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                - message: must be at least 1s
                  rule: "!self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('1s')"
              webhook:
                description: An HTTP route by which the inventory can ask for a run.
                properties:
                  auth:
                    description: What a caller must prove. With both methods, it must pass both.
                    properties:
                      bearer:
                        description: "A token in `Authorization: Bearer`."
                        properties:
                          secretRef:
                            description: The Secret key with the token.
                            properties:
                              key:
                                description: The key.
                                minLength: 1
                                type: string
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                      signature:
                        description: An HMAC of the body.
                        properties:
                          algorithm:
                            default: sha256
                            description: The hash of a `Hex` signature. NetBox and Nautobot use `sha512`.
                            enum:
                            - sha256
                            - sha512
                            type: string
                          format:
                            default: Hex
                            description: "`Hex`, as NetBox and Nautobot sign, or `StandardWebhooks`, as Infrahub does."
                            enum:
                            - Hex
                            - StandardWebhooks
                            type: string
                          header:
                            default: X-Hook-Signature
                            description: The header that carries a `Hex` signature.
                            minLength: 1
                            type: string
                          secretRef:
                            description: The Secret key with the HMAC key.
                            properties:
                              key:
                                description: The key.
                                minLength: 1
                                type: string
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .format
                          message: StandardWebhooks has its own header and algorithm
                          rule: >-
                            self.format == 'Hex' || (self.algorithm == 'sha256' && self.header ==
                            'X-Hook-Signature')
                    type: object
                    x-kubernetes-validations:
                    - message: must have bearer or signature
                      rule: has(self.bearer) || has(self.signature)
                  debounce:
                    default: 5s
                    description: >-
                      A call causes a run this much later, and calls until then join it. `0s` runs at
                      once.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 500ms, 10s or 1m30s, and not negative
                      rule: >-
                        self.matches(r'^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$')
                  enabled:
                    description: Serve `POST /api/v1/namespaces/<namespace>/targetsources/<name>/refresh`.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - fieldPath: .auth
                  message: is needed when enabled is true
                  rule: "!has(self.enabled) || !self.enabled || has(self.auth)"
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the last run went.
            properties:
              conditions:
                description: "`Ready` and `Reconciling`; `Stalled` and `Conflicted` while they are true."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              conflicted:
                description: The number of Target names that belong to something else.
                format: int32
                type: integer
              consecutiveFailures:
                description: The number of runs that failed in a row.
                format: int32
                type: integer
              discovered:
                description: The number of devices read from the inventory.
                format: int32
                type: integer
              failedDevices:
                description: Up to 10 of the invalid devices.
                items:
                  properties:
                    message:
                      description: What is wrong with it, in full.
                      type: string
                    name:
                      description: The device's name, or `#` and its index in its page.
                      type: string
                    reason:
                      description: What is wrong with it, in one word.
                      type: string
                  required:
                  - name
                  - reason
                  type: object
                type: array
              heldPrune:
                description: The deletions that a guard holds back.
                properties:
                  count:
                    description: The number of Targets that would be deleted.
                    format: int32
                    type: integer
                  digest:
                    description: >-
                      Put this in the annotation `operator.gnmic.dev/approve-prune` to let just these
                      deletions happen. Absent when the inventory was read only in part.
                    type: string
                  targets:
                    description: The first 500 of them.
                    items:
                      type: string
                    type: array
                required:
                - count
                - targets
                type: object
              invalid:
                description: The number of devices that did not become a Target.
                format: int32
                type: integer
              lastError:
                description: Why the last run failed.
                type: string
              lastSuccessfulSyncTime:
                description: When a run last finished with everything done.
                format: date-time
                type: string
              lastSyncTime:
                description: When a run last finished.
                format: date-time
                type: string
              managed:
                description: The number of Targets that this source owns.
                format: int32
                type: integer
              nextSyncTime:
                description: When the next run is due, unless something asks for one sooner.
                format: date-time
                type: string
              observedGeneration:
                description: >-
                  The generation of the spec that this describes. It is -1 until an operator has
                  seen the object.
                format: int64
                type: integer
              pruneBaseline:
                description: >-
                  The number of Targets when no deletion was last outstanding. `maxDeleteRatio`
                  is a share of this, so that Targets added during a hold do not lift it.
                format: int32
                type: integer
              pruned:
                description: The number of Targets that the last run deleted.
                format: int32
                type: integer
              rejections:
                description: >-
                  The invalid and the conflicting devices, by cause. It has 100 causes and 200
                  KiB of names at most.
                items:
                  properties:
                    devices:
                      description: Their names, as in `failedDevices`.
                      items:
                        type: string
                      type: array
                    message:
                      description: What is wrong with them, in full.
                      type: string
                    reason:
                      description: What is wrong with these devices, in one word.
                      type: string
                    since:
                      description: Since when devices have been rejected for this.
                      format: date-time
                      type: string
                  required:
                  - devices
                  - message
                  - reason
                  - since
                  type: object
                type: array
              sanitized:
                description: The number of devices whose labels had to be rewritten.
                format: int32
                type: integer
              sourceDigest:
                description: A hash of the devices that the inventory last gave.
                type: string
              webhookURL:
                description: >-
                  The webhook's whole public address, while a PublicEndpoint leads to the
                  operator's API Service.
                type: string
            type: object
        required:
        - spec
        title: TargetSource
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 63 characters, since it becomes a label of each
            Target
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: publicendpoints.agentprimitives.authzed.com
spec:
  group: agentprimitives.authzed.com
  names:
    categories:
    - gnmic
    kind: PublicEndpoint
    plural: publicendpoints
    shortNames:
    - pubep
    singular: publicendpoint
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.url
      name: URL
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A tunnel by which the public Internet reaches a Service of this cluster.
        properties:
          spec:
            description: The tunnel to keep open.
            properties:
              authTokenRef:
                description: The Secret key with the provider's token.
                properties:
                  key:
                    description: The key that holds the token.
                    type: string
                  name:
                    description: The Secret's name.
                    type: string
                  namespace:
                    description: The Secret's namespace.
                    type: string
                required:
                - key
                - name
                - namespace
                type: object
              localURL:
                description: >-
                  Where the target is reached while no tunnel is up, with scheme and port, such
                  as the address of a port-forward. The cluster cannot know it, so it has no default.
                minLength: 1
                type: string
              provider:
                description: "The tunnel provider: `ngrok` or `bore`."
                minLength: 1
                type: string
              reservedDomain:
                description: >-
                  A host name that is reserved with the provider. Without one, the address may
                  change whenever the tunnel is opened.
                type: string
              target:
                description: The Service to which the tunnel leads.
                properties:
                  namespace:
                    description: The Service's namespace, which also gets the ConfigMap `<name>-url`.
                    type: string
                  port:
                    description: The Service's port.
                    format: int32
                    type: integer
                  service:
                    description: The Service's name.
                    type: string
                required:
                - namespace
                - port
                - service
                type: object
            required:
            - authTokenRef
            - localURL
            - provider
            - target
            type: object
          status:
            default:
              observedGeneration: -1
            description: Where the cluster can be reached.
            properties:
              conditions:
                description: "`Ready`, and `URLPublished` while the ConfigMap cannot be written."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configMapNamespace:
                description: The namespace in which the ConfigMap `<name>-url` was last written.
                type: string
              observedAt:
                description: When `url`, `phase` or the `Ready` condition last changed.
                format: date-time
                type: string
              observedGeneration:
                description: >-
                  The generation of the spec that this describes. It is -1 until an operator has
                  seen the object.
                format: int64
                type: integer
              phase:
                description: "`Pending`, `Ready` or `Failed`."
                type: string
              url:
                description: The public address, while the tunnel is Ready.
                type: string
            type: object
        required:
        - spec
        title: PublicEndpoint
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must have at most 249 characters, since a ConfigMap is named
            after it
          rule: size(self.metadata.name) <= 249
    served: true
    storage: true
    subresources:
      status: {}
