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
              api:
                description: The ports on which the pods listen.
                properties:
                  gnmiPort:
                    description: >-
                      A port for serving the collected data over gNMI. The pods and their Service get
                      the port, but gNMIc 0.47 cannot serve on it, and the condition `GNMIServed` says
                      so.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  restPort:
                    default: 7890
                    description: The port of the collector's REST API, through which the operator configures it.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  tls:
                    description: "TLS for the REST API. Not supported yet: a Cluster that sets it is held back and says so."
                    properties:
                      bundleRef:
                        description: A ConfigMap whose key `ca.crt` holds further CAs to trust.
                        type: string
                      issuerRef:
                        description: The cert-manager Issuer, in this namespace, that signs the certificate.
                        type: string
                      useCSIDriver:
                        description: Get the certificate through cert-manager's CSI driver instead of a Secret.
                        type: boolean
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .gnmiPort
                  message: must differ from restPort
                  rule: "!has(self.gnmiPort) || self.gnmiPort != self.restPort"
              clientTLS:
                description: "A client certificate for all devices. Not supported yet: a Cluster that sets it is held back and says so. A TargetProfile's `tlsCert` and `tlsKey` do the same for one profile."
                properties:
                  bundleRef:
                    description: A ConfigMap whose key `ca.crt` holds further CAs to trust.
                    type: string
                  issuerRef:
                    description: The cert-manager Issuer, in this namespace, that signs the certificate.
                    type: string
                  useCSIDriver:
                    description: Get the certificate through cert-manager's CSI driver instead of a Secret.
                    type: boolean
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
                description: "A tunnel server for devices that dial out. Not supported yet: a Cluster that sets it is held back and says so."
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
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Service.
                        type: object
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
                    description: TLS for the tunnel server.
                    properties:
                      bundleRef:
                        description: A ConfigMap whose key `ca.crt` holds further CAs to trust.
                        type: string
                      issuerRef:
                        description: The cert-manager Issuer, in this namespace, that signs the certificate.
                        type: string
                      useCSIDriver:
                        description: Get the certificate through cert-manager's CSI driver instead of a Secret.
                        type: boolean
                    type: object
                required:
                - port
                type: object
              image:
                description: The gNMIc image, version 0.47.0 or later.
                minLength: 1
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
              targetDistribution:
                description: How Targets are spread over the pods.
                properties:
                  podCapacity:
                    description: The most Targets that one pod takes. Unset or 0 means no limit.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
            required:
            - image
            type: object
          status:
            description: What the Cluster runs.
            properties:
              conditions:
                description: "`Ready`, `ConfigApplied` and `CapacityExhausted`; also `CertificatesReady` with TLS, and `GNMIServed` with `api.gnmiPort`."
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
            description: What the Pipeline selects, and whether it can run.
            properties:
              conditions:
                description: "`Ready`, and `ResourcesResolved`, which names whatever is missing or held back."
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
                description: The number of Inputs selected.
                format: int32
                type: integer
              outputsCount:
                description: The number of Outputs selected.
                format: int32
                type: integer
              status:
                description: "`Active`, `Incomplete`, `Error` or `Disabled`."
                type: string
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
                description: "`READY` if all streams run in all Clusters, else `DEGRADED`. Absent if no Cluster collects."
                type: string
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
            description: Empty. A problem with this object shows on the Pipelines that use it.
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
                takes no serviceRef or serviceSelector; kafka, nats, jetstream, influxdb and
                prometheus_write do
              rule: "!(has(self.serviceRef) || has(self.serviceSelector)) || !(self.type in ['prometheus', 'file', 'tcp', 'udp'])"
          status:
            description: Empty. A problem with this object shows on the Pipelines that use it.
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
            description: Empty. A problem with this object shows on the Pipelines that use it.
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
                - event-write
                type: string
            required:
            - type
            type: object
          status:
            description: Empty. A problem with this object shows on the Pipelines that use it.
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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Matches devices that dial out through a gRPC tunnel. Tunnels are not supported yet: a Pipeline that selects a policy says so."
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
                description: The TargetProfile, in this namespace, for the matching devices.
                minLength: 1
                type: string
            required:
            - profile
            type: object
          status:
            description: Empty. A problem with this object shows on the Pipelines that use it.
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
                          rule: self.matches('^(?i)https?://')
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
                description: The generation of the spec that this describes.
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
              sanitized:
                description: The number of devices whose labels had to be rewritten.
                format: int32
                type: integer
              sourceDigest:
                description: A hash of the devices that the inventory last gave.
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
